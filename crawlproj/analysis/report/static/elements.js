// Crawled text enters the page only through `element`, as text nodes.

const report = JSON.parse(document.getElementById("data").textContent);
const drawers = {}; // by the kind of a block

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child != null));
  return node;
}

function slug(title) {
  return title.toLowerCase().replace(/\W+/g, "-");
}

function format(value) {
  if (typeof value !== "number") return value ?? "";
  const digits = Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return value.toLocaleString("en", digits);
}

// The site's own origin is the same on every row, so only the path is shown.
function shorten(text) {
  return text.replace(/https?:\/\/([^/\s]+)(?=\/)/g, (origin, host) => (host === report.site ? "" : origin));
}

function show(value) {
  if (typeof value !== "string") return format(value);
  if (!/^https?:\/\/[^\s…]+$/.test(value)) return shorten(value).replaceAll(" -> ", " → ");
  return element("a", { href: value, title: value, target: "_blank", rel: "noopener" }, shorten(value));
}

function card(block, { className = "", control = null }, ...children) {
  const words = element("div", {}, element("h3", {}, block.title), element("p", { className: "note" }, block.note));
  const heading = element("div", { className: "heading" }, words, control);
  return element("div", { className: `card ${className}`, id: slug(block.title) }, heading, ...children);
}

function searchBox(block, search) {
  const box = element("input", { type: "search", placeholder: "Search", ariaLabel: `Search ${block.title}` });
  box.oninput = () => search(box.value.trim().toLowerCase());
  return box;
}
