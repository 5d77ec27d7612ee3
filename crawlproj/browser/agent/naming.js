// What a person would call the screen: its dialog or its heading, and the panels that are open.

const HEADING = "h1, h2, h3, h4, h5, h6, [role=heading]";
const DIALOG = "dialog, [role=dialog], [role=alertdialog]";
const NAVIGATION = "nav, aside, [role=navigation], [role=menubar], [role=complementary]";
const FRAME = `${NAVIGATION}, [role=banner], [role=contentinfo], :is(header, footer):not(:is(main, article, section, ${DIALOG}) *)`;
const PASSING = "[role=tooltip], [role=status], [role=alert], [class*=toast i], [class*=snackbar i]";
const DATE = /\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?,? \d[\d\s,–-]*|\d{4}-\d\d-\d\d/gi;
const MAX_PANELS = 100;

const undated = (text) => text.replace(DATE, MASK);
const unnumbered = (text) => undated(text).replace(/\d+/g, "#");
const rankOf = (heading) => Number(heading.getAttribute("aria-level") ?? heading.localName[1]) || 2;

// A path without the ids of its records.
const patternOf = (path) => path.replace(/(?<=\/)(?:\d+|[\da-f-]{16,})(?=[/.]|$)/gi, ":id");
const routeIn = (url) => (/^#[!/]/.test(url.hash) ? url.hash.split("?")[0] : "");

// A fragment that names no place in the page names a view, as `#reports` does.
function viewInFragment() {
  const name = location.hash.slice(1).split(/[?&]/)[0];
  const isView = /^[a-z][\w/-]*$/i.test(name) && !document.getElementById(name) && !document.getElementsByName(name).length;
  return isView ? `#${name}` : "";
}

// An open modal dialog, or a layer over the whole window, keeps the user from all beneath it.
function coveringLayer() {
  const covers = (element) => {
    const box = element.getBoundingClientRect();
    return box.width * box.height >= 0.9 * innerWidth * innerHeight && getComputedStyle(element).position === "fixed";
  };
  return document.querySelector("dialog:modal") ?? document.elementsFromPoint(innerWidth / 2, innerHeight / 2).find(covers);
}

// What lies on a layer: the layer's own content, or else the sheet beside it that it is a backdrop to.
function sheetOn(layer) {
  let sheet = document.elementFromPoint(innerWidth / 2, innerHeight / 2);
  if (!layer || layer.contains(sheet) || sheet?.contains(layer)) return layer;
  while (sheet && !sheet.parentElement?.contains(layer)) sheet = sheet.parentElement;
  return sheet ?? layer;
}

function floats(element) {
  const near = [element, element.parentElement, element.parentElement?.parentElement];
  return near.some((each) => each && /fixed|absolute/.test(getComputedStyle(each).position));
}

// The dialog, menu or list of options that is open above the page.
function overlayIn({ elements, places }) {
  const layer = sheetOn(coveringLayer());
  const isOverlay = (element) => {
    if (element.matches("[role=menu], [role=listbox]")) return floats(element) && !element.closest(NAVIGATION);
    if (!element.matches(DIALOG) || element.closest(PASSING)) return false;
    return Boolean(layer) || element.matches(":modal, [aria-modal=true]");
  };
  const overlay = elements.findLast((element) => element.matches(`${DIALOG}, [role]`) && isOverlay(element));
  // A layer that holds all of the text is the application itself.
  const inside = layer ? places.filter((place) => layer.contains(place)).length : 0;
  return overlay ?? (inside && inside < places.length ? layer : null);
}

function titleOf(overlay, { elements, lines, places }) {
  const label = overlay.ownerDocument.getElementById(overlay.getAttribute("aria-labelledby"));
  const heading = label ?? elements.find((element) => overlay.contains(element) && element.matches(HEADING));
  const firstLine = lines[places.findIndex((place) => overlay.contains(place))];
  return tidy(heading?.innerText?.trim().split("\n")[0] ?? "") || tidy(overlay.getAttribute("aria-label") ?? "") || tidy(firstLine ?? "");
}

// A heading's own words, without the badges beside them.
function wordsOf(heading) {
  const own = [...heading.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE).map((node) => node.data);
  return own.length === 1 && own[0].trim().length > 3 && heading.firstChild.data ? tidy(own[0]) : labelOf(heading);
}

function placeOfScreen(description) {
  const overlay = overlayIn(description);
  const isContent = (element) => !element.closest(`${FRAME}, ${PASSING}`) && !overlay?.contains(element);
  const headings = description.elements.filter((element) => element.matches(HEADING) && labelOf(element));
  const ranked = headings.filter(isContent).sort((left, right) => rankOf(left) - rankOf(right));
  const main = ranked.find((heading) => rankOf(heading) <= 2) ?? headings.find((heading) => rankOf(heading) === 1);
  const open = (selector) => description.elements.filter((element) => element.matches(selector) && !element.closest(PASSING));
  const panels = [
    ...ranked.filter((heading) => heading !== main && rankOf(heading) <= 3).map((heading) => ["heading", wordsOf(heading)]),
    ...open(DIALOG).filter(isContent).map((dialog) => ["heading", titleOf(dialog, description)]),
    ...open("[aria-expanded=true], details[open] > summary").filter(isContent).map((opener) => ["fold", labelOf(opener)]),
    ...open("[role=tab][aria-selected=true]").map((tab) => ["tab", labelOf(tab)]),
  ];
  const kind = overlay && (overlay.matches("[role=menu], [role=listbox]") ? overlay.getAttribute("role") : "dialog");
  return {
    route: (location.host + patternOf(location.pathname) + patternOf(routeIn(location) || viewInFragment())).slice(0, 1000).toWellFormed(),
    heading: main ? undated(wordsOf(main)) : "",
    overlay: overlay && { kind, title: undated(titleOf(overlay, description)) },
    panels: panels.filter(([, name]) => name).slice(0, MAX_PANELS).map(([kind, name]) => [kind, undated(name)]),
  };
}
