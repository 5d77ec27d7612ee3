const MOST_IN_ROWS = 25;

drawers.states = (block) => {
  const states = block.nodes;
  const nodes = states.map((state, id) => ({
    label: state.label || state.title || state.id.slice(0, 8),
    words: [state.id, state.url, state.title, state.text].join(" "),
    colour: COLOURS[state.faulty ? "broken" : state.initial ? "start" : "ok"],
    size: state.initial ? 34 : 24,
    parent: state.parent,
  }));
  const layout = { name: "breadthfirst", directed: true, circle: nodes.length > MOST_IN_ROWS, spacingFactor: 1 };
  return explorer(block, nodes, layout, (id, button) => {
    const state = states[id];
    const route = [];
    let start = id;
    for (; states[start].parent != null; start = states[start].parent) route.unshift(button(start, states[start].action));
    const opening = states[start].initial ? [element("span", {}, "open ", show(states[start].url))] : [];
    const screenshot = block.screenshots[id];
    return [
      element("h3", {}, state.title || "Untitled"),
      element("p", {}, show(state.url)),
      element("p", { className: "note" }, `state ${state.id.slice(0, 12)}`),
      screenshot ? element("img", { src: `data:image/jpeg;base64,${screenshot}`, alt: "Screenshot" }) : null,
      ...list("How to get here", [...opening, ...route], "ol"),
      element("h4", {}, "Text"),
      element("p", {}, state.text),
      ...list("From here", block.edges.filter(([source]) => source === id).map(([, target, action]) => button(target, action))),
    ];
  });
};
