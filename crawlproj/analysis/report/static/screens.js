// An application's screens: a gallery, in which each one's variants are folded beneath it, and a map.

const application = { states: [], screens: [], screenshots: [], enlarge: null };

// What a search sees: the text as it reads, whichever elements its words are in.
const searchable = (...texts) => inWords(texts.join(" ")).replace(/\s+/g, " ").toLowerCase();

function pictureOf(number) {
  const screenshot = application.screenshots[number];
  if (!screenshot) return element("span", { className: "sketch" }, application.states[number].text.slice(0, 600));
  return element("img", { src: `data:image/jpeg;base64,${screenshot}`, alt: "", loading: "lazy" });
}

function wayTo(number) {
  const { states } = application;
  const steps = [];
  let start = number;
  for (; states[start].parent != null; start = states[start].parent) steps.unshift(states[start].action);
  return list("How to get here", states[start].initial ? [element("span", {}, "open ", show(states[start].url)), ...steps] : [], "ol");
}

function remarksOn({ faulty, afterWrite }) {
  return [faulty ? mark("broken", "comes with an error") : null, afterWrite ? mark("skipped", "after a write that was held back") : null];
}

function enlargement() {
  const details = element("div", { className: "details" });
  const dialog = element("dialog", { className: "enlarged" }, details);
  dialog.onclick = ({ target }) => target === dialog && dialog.close();
  application.enlarge = (number) => {
    const state = application.states[number];
    const parts = [
      element("button", { className: "close", onclick: () => dialog.close() }, "Close"),
      element("h3", {}, state.name),
      element("p", {}, show(state.url)),
      note(`state ${state.id.slice(0, 12)} `, ...remarksOn(state)),
      application.screenshots[number] ? pictureOf(number) : null,
      ...wayTo(number),
      element("h4", {}, "Text"),
      element("p", {}, state.text),
    ];
    details.replaceChildren(...parts.filter((part) => part != null));
    dialog.showModal();
  };
  return dialog;
}

function thumbnail(number, caption) {
  const properties = { className: "thumbnail", onclick: () => application.enlarge(number) };
  return element("button", properties, pictureOf(number), element("b", {}, caption));
}

// `shown` are the states to offer: all of the screen's, or those that a search found.
function screenTile(screen, shown) {
  const { states } = application;
  const [first, ...variants] = shown;
  const tile = element("li", {}, thumbnail(first, states[screen[0]].name), note(inWords(states[first].url)));
  if (screen.some((number) => states[number].faulty)) tile.append(mark("broken", "has errors"));
  if (!variants.length) return tile;
  const fold = element("details", {}, element("summary", {}, `${format(variants.length)} more ${variants.length > 1 ? "variants" : "variant"}`));
  const grid = element("div", { className: "variants" });
  fold.ontoggle = () => fill(grid, fold.open ? variants.map((number) => thumbnail(number, states[number].action ?? "as opened")) : []);
  fold.append(grid);
  tile.append(fold);
  return tile;
}

drawers.gallery = (block) => {
  const numbers = block.states.map((_, number) => number);
  const screens = [...Map.groupBy(numbers, (number) => block.states[number].screen).values()];
  Object.assign(application, { states: block.states, screens, screenshots: block.screenshots });
  for (const state of block.states) state.words = searchable(state.name, state.id, state.url, state.text);
  const tiles = element("ul", { className: "gallery" });
  const search = (text) => {
    const wanted = searchable(text);
    const found = screens.map((screen) => [screen, screen.filter((number) => block.states[number].words.includes(wanted))]);
    fill(tiles, found.filter(([, shown]) => shown.length).map(([screen, shown]) => screenTile(screen, shown)));
    if (!tiles.children.length) tiles.append(element("li", {}, "No screen has this text."));
  };
  search("");
  const coverage = element("ul", { className: "explored" }, ...block.coverage.map((line) => element("li", {}, line)));
  return card(block, { control: searchBox(block, search) }, coverage, tiles, enlargement());
};

drawers.screenMap = (block) => {
  const { states, screens } = application;
  const nodes = screens.map((screen, id) => {
    const { name, initial, parent } = states[screen[0]];
    const isFaulty = screen.some((number) => states[number].faulty);
    return {
      label: name,
      words: screen.map((number) => states[number].words).join(" "),
      colour: COLOURS[isFaulty ? "broken" : initial ? "start" : "ok"],
      size: 16 + 4 * Math.min(6, Math.sqrt(screen.length)),
      parent: parent == null || states[parent].screen === id ? null : states[parent].screen,
    };
  });
  // An outline, with a row for each screen that leads nowhere new, leaves room for every name.
  const children = Map.groupBy(nodes.keys(), (id) => nodes[id].parent);
  const positions = {};
  let rows = 0;
  const place = (id, column) => {
    const first = rows;
    for (const child of children.get(id) ?? []) place(child, column + 1);
    rows += rows === first;
    positions[id] = { x: 260 * column, y: (44 * (first + rows - 1)) / 2 };
  };
  for (const root of children.get(null) ?? []) place(root, 0);
  const describe = (id, button) => {
    const [first] = screens[id];
    const exits = block.edges.filter(([source]) => source === id);
    return [
      thumbnail(first, states[first].name),
      element("p", {}, show(states[first].url)),
      ...wayTo(first),
      ...list("From here", exits.map(([, target, action]) => element("span", {}, button(target, nodes[target].label), `: ${action}`))),
    ];
  };
  const legend = { start: "start", ok: "screen", broken: "has errors" };
  const map = explorer(block, nodes, { name: "preset", positions: (node) => positions[node.id()] }, describe, { legend });
  map.querySelector(".canvas").style.height = `${Math.min(2400, Math.max(400, 26 * rows))}px`;
  return map;
};
