// All links at once are a hairball. A graph is laid out by one way in to each node, and unless
// it is small, the other edges of a node appear only when that is selected.

const COLOURS = { ok: "#5b8be0", start: "#1f8a5b", redirect: "#e09a2b", broken: "#cc3340", blocked: "#8a63c9", unverified: "#3d4854", skipped: "#98a4b1" };
const OUTCOMES = ["ok", "redirect", "broken", "blocked", "skipped", "unverified"];
const FEW_EDGES = 80;
const LABEL = { font: 12, width: 150, height: 20 }; // in pixels, at any zoom
const GRAPH_STYLE = [
  {
    selector: "node",
    style: {
      width: "data(size)", height: "data(size)", "background-color": "data(colour)",
      color: "#1c2733", "font-size": "data(font)", "text-valign": "bottom", "text-margin-y": 3,
      "text-wrap": "ellipsis", "text-max-width": (node) => (node.data("font") * LABEL.width) / LABEL.font,
      "text-outline-color": "#f4f6f9", "text-outline-width": 2,
    },
  },
  {
    selector: "node[shares]",
    style: Object.fromEntries(
      OUTCOMES.flatMap((outcome, slice) => [
        [`pie-${slice + 1}-background-color`, COLOURS[outcome]],
        [`pie-${slice + 1}-background-size`, (node) => node.data("shares")[slice]],
      ]),
    ),
  },
  { selector: "node.named, node.found, node.hovered, node:selected", style: { label: "data(label)", "z-index": 2 } },
  { selector: "node:selected, node.found", style: { "border-width": 3, "border-color": "#16263c" } },
  {
    selector: "edge",
    style: { width: 1.2, "line-color": "#aab6c4", "target-arrow-color": "#aab6c4", "target-arrow-shape": "triangle", "curve-style": "bezier" },
  },
  { selector: "edge.extra", style: { "line-color": "#5b8be0", "target-arrow-color": "#5b8be0", opacity: 0.5 } },
  { selector: "edge.route", style: { width: 3, "line-color": "#1f8a5b", "target-arrow-color": "#1f8a5b" } },
  { selector: ".dim", style: { opacity: 0.15 } },
];

// Labels the nodes, earlier ones first, as far as their labels do not cover each other.
function placeLabels(graph) {
  const taken = [];
  graph.batch(() => {
    for (const node of graph.nodes().data("font", LABEL.font / graph.zoom())) {
      const { x, y } = node.renderedPosition();
      const half = Math.min(LABEL.width, 0.6 * LABEL.font * node.data("label").length) / 2;
      const free = taken.every((other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y) > LABEL.height);
      if (free) taken.push({ x, y, half });
      node.toggleClass("named", free);
    }
  });
}

// `nodes` have a label, colour, size, parent (or null) and searchable words. `legend` names colours.
// `elsewhere` answers a search that no node does.
function explorer(block, nodes, layout, describe, { legend = {}, elsewhere = null } = {}) {
  const canvas = element("div", { className: "canvas" });
  const details = element("div", { className: "details" });
  const small = block.edges.length <= FEW_EDGES;
  const edge = (source, target, classes, id) => ({ data: { id, source: `${source}`, target: `${target}` }, classes });
  const graph = cytoscape({
    headless: true,
    styleEnabled: true,
    style: GRAPH_STYLE,
    maxZoom: 2,
    userZoomingEnabled: false, // until a click, so that the wheel scrolls the report
    elements: [
      ...nodes.map(({ parent, ...node }, id) => ({ data: { font: LABEL.font, ...node, id: `${id}` } })),
      ...nodes.flatMap(({ parent }, id) => (parent == null ? [] : [edge(parent, id, "", `in${id}`)])),
    ],
  });

  function select(id) {
    const button = (other, text) => element("button", { onclick: () => showEdges(select(other)) }, text);
    details.replaceChildren(...describe(id, button).filter((part) => part != null));
    graph.elements().unselect().removeClass("route");
    const node = graph.$id(`${id}`).select();
    for (let step = id; nodes[step].parent != null; step = nodes[step].parent) graph.$id(`in${step}`).addClass("route");
    return node;
  }

  function showEdges(node) {
    const id = Number(node?.id());
    const wanted = ([source, target]) => nodes[target].parent !== source && (small || source === id || target === id);
    graph.remove(".extra");
    graph.add(block.edges.filter(wanted).map(([source, target]) => edge(source, target, "extra")));
  }

  function search(text) {
    const found = graph.nodes().filter((node) => text && node.data("words").toLowerCase().includes(text));
    graph.elements().removeClass("found").toggleClass("dim", Boolean(text));
    found.removeClass("dim").addClass("found");
    if (!text || found.length) return nodes.length && showEdges(select(text ? Number(found[0].id()) : 0));
    graph.elements().unselect().removeClass("route");
    showEdges();
    details.replaceChildren(...(elsewhere?.(text) ?? [element("h3", {}, "Not found"), note("Nothing in this graph matches.")]));
  }

  graph.on("tap", () => graph.userZoomingEnabled(true));
  graph.on("tap", "node", ({ target }) => showEdges(select(Number(target.id()))));
  graph.on("mouseover mouseout", "node", ({ target, type }) => target.toggleClass("hovered", type === "mouseover"));
  canvas.onmouseleave = () => graph.userZoomingEnabled(false);
  // Laying out takes a moment, so it waits until the graph comes into view.
  new IntersectionObserver((entries, observer) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    graph.mount(canvas);
    graph.layout({ animate: false, padding: 50, ...layout }).run();
    showEdges();
    placeLabels(graph);
    let pause;
    graph.on("zoom", () => {
      clearTimeout(pause);
      pause = setTimeout(placeLabels, 100, graph);
    });
    canvas.classList.add("drawn");
  }).observe(canvas);
  if (nodes.length) select(0);
  // The graph takes every touch for itself, so a finger reaches it only on request.
  const grip = element("button", { className: "grip", ariaPressed: "false" }, "Move and zoom");
  grip.onclick = () => {
    const isHeld = canvas.classList.toggle("held");
    grip.ariaPressed = isHeld;
    graph.userZoomingEnabled(isHeld);
  };
  const key = element("div", { className: "legend" }, ...Object.entries(legend).map(([colour, words]) => mark(colour, words)), grip);
  const picture = element("div", { className: "picture" }, key, canvas);
  return card(block, { control: searchBox(block, search) }, element("div", { className: "explorer" }, picture, details));
}

drawers.links = (block) => {
  const heaviest = Math.max(...block.nodes.map((node) => node.weight));
  const depthOf = (id) => block.nodes[id].depth ?? Infinity;
  const colourOf = (node) => (node.url && node.depth === 0 && node.outcome === "ok" ? "start" : node.outcome);
  const edges = block.edges.toSorted((left, right) => right[2] - left[2]);
  const nodes = block.nodes.map((node, id) => ({
    label: node.label,
    words: `${node.label} ${inWords(node.url)}`,
    colour: COLOURS[colourOf(node)],
    ...(node.outcomes && { shares: OUTCOMES.map((outcome) => (100 * (node.outcomes[outcome] ?? 0)) / node.weight) }),
    size: 10 + 46 * Math.sqrt(node.weight / heaviest),
    parent: null,
  }));
  // Ways in lead away from the seeds. Among those of a node, the heaviest wins.
  const precedes = (source, target) => (depthOf(source) - depthOf(target) || source - target) < 0;
  for (const [source, target] of edges) {
    if (depthOf(source) < depthOf(target)) nodes[target].parent ??= source;
  }
  for (const [source, target] of edges) {
    if (precedes(source, target)) nodes[target].parent ??= source;
  }
  const layout = { name: "cose", randomize: true, numIter: 800, nodeRepulsion: () => 60000, idealEdgeLength: () => 50 };
  const used = new Set(block.nodes.flatMap((node) => [colourOf(node), ...Object.keys(node.outcomes ?? {})]));
  const legend = Object.fromEntries(["start", ...OUTCOMES].filter((name) => used.has(name)).map((name) => [name, name === "start" ? "seed" : name]));

  function describe(id, button) {
    const { label, url, outcomes, weight } = block.nodes[id];
    if (url) return findPage(url);
    const neighbours = (end) =>
      edges.filter((edge) => edge[end] === id).map((edge) => button(edge[1 - end], `${nodes[edge[1 - end]].label} (${format(edge[2])})`));
    return [
      element("h3", {}, label),
      note(`Pages: ${format(weight)}`),
      ...Object.entries(outcomes).map(([outcome, pages]) => element("p", {}, mark(outcome, `${outcome}: ${format(pages)}`))),
      ...list("Linked from", neighbours(1)),
      ...list("Links to", neighbours(0)),
    ];
  }

  return explorer(block, nodes, layout, describe, { legend, elsewhere: block.nodes[0].url ? findPage : null });
};
