// Crawled text enters the page only through `element`, as text nodes.

const report = JSON.parse(document.getElementById("data").textContent);
const drawers = {}; // by the kind of a block
const LISTED_AT_FIRST = 10;
const WEB_ADDRESS = /^https?:\/\/[^\s…]+$/;
const SMALL_NUMBERS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const LARGE_NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child != null));
  return node;
}

// For lists of any length: a call cannot take more than some ten thousand arguments.
function fill(node, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  node.replaceChildren(fragment);
  return node;
}

function slug(title) {
  return title.toLowerCase().replace(/\W+/g, "-");
}

function format(value) {
  if (typeof value !== "number") return value ?? "";
  if (Number.isInteger(value) && Math.abs(value) < 1000) return `${value}`; // far faster
  return (Math.abs(value) < 100 ? SMALL_NUMBERS : LARGE_NUMBERS).format(value);
}

// The site's own origin is the same on every row, so only the path is shown.
function shorten(text) {
  return report.origin ? text.replaceAll(`${report.origin}/`, "/") : text;
}

// A value as the reader sees it, which is also what a search matches.
function inWords(value) {
  if (typeof value !== "string") return format(value);
  const short = shorten(value).replaceAll(" -> ", " → ");
  // Letters beyond ASCII are shown as such. Escaped signs, spaces and controls stay escaped.
  return short.replace(/(?:%[89a-f][0-9a-f])+/gi, (escapes) => {
    try {
      const letters = decodeURIComponent(escapes);
      return /^[\p{L}\p{M}\p{N}]+$/u.test(letters) ? letters : escapes;
    } catch {
      return escapes;
    }
  });
}

function show(value) {
  if (!WEB_ADDRESS.test(value)) return inWords(value);
  return element("a", { href: value, title: value, target: "_blank", rel: "noopener" }, inWords(value));
}

function note(...words) {
  return element("p", { className: "note" }, ...words);
}

function card(block, { className = "", control = null }, ...children) {
  const words = element("div", {}, element("h3", {}, block.title), note(block.note));
  const heading = element("div", { className: "heading" }, words, control);
  return element("div", { className: `card ${className}`, id: slug(block.title) }, heading, ...children);
}

// The first items, and a button for all the others, which are drawn only when it is pressed.
function folded(items, draw, { first = LISTED_AT_FIRST, tag = "ul" } = {}) {
  const listed = element(tag);
  const showFirst = (count) => fill(listed, items.slice(0, count).map((item) => element("li", {}, draw(item))));
  if (items.length <= first + 1) return showFirst(Infinity);
  const more = element("button", { className: "more" }, `Show all ${format(items.length)}`);
  more.onclick = () => {
    showFirst(Infinity);
    more.remove();
  };
  return element("div", {}, showFirst(first), more);
}

function list(title, items, tag = "ul") {
  if (!items.length) return [];
  const first = tag === "ol" ? Infinity : LISTED_AT_FIRST;
  return [element("h4", {}, title), folded(items, (item) => item, { first, tag })];
}

// Calls `search` with the text in lower case: on each change, and soon for one in the address.
function searchBox(block, search) {
  const value = view.get(block, "find");
  const box = element("input", { type: "search", placeholder: "Search", ariaLabel: `Search ${block.title}`, value });
  const run = () => search(inWords(box.value.trim()).toLowerCase());
  box.oninput = () => {
    run();
    view.set(block, { find: box.value });
  };
  if (value) queueMicrotask(run);
  return box;
}
