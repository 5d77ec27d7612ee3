// What a user could do on a screen. A candidate's key is its place in the normalised tree,
// so it names the same element whenever the screen is the same.

const CLICKABLE =
  "button, summary, input:is([type=button], [type=checkbox], [type=radio], [type=submit], [type=image]), " +
  ["button", "link", "tab", "menuitem", "menuitemcheckbox", "menuitemradio", "option", "switch",
    "checkbox", "radio", "treeitem", "combobox"].map((role) => `[role=${role}]:not(input)`).join();
const ITEM = "li:not([role]), tr, [role=option], [role=row], [role=listitem], [role=treeitem], [role=gridcell]";
const MAX_OPTIONS = 10;
const MAX_CANDIDATES = 2000;
const MAX_KEYS = 12;
const ON_ITEMS = ["dblclick", "contextmenu"]; // what a list listens for on behalf of its rows

const isSubmit = (element) => element.form && /^(?:submit|image)$/.test(element.type);

function reachability() {
  const layer = coveringLayer();
  const sheet = sheetOn(layer);
  const isAbove = (element) => {
    if (layer.localName === "dialog") return false;
    const box = element.getBoundingClientRect();
    const stack = document.elementsFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    return stack.includes(element) && stack.indexOf(element) < stack.indexOf(layer);
  };
  return (element) =>
    getComputedStyle(element).pointerEvents !== "none" &&
    (!layer || layer.contains(element) || sheet.contains(element) || element.getRootNode() !== document || isAbove(element));
}

// Menus that a style sheet alone shows on hover: for each element, the pairs of selectors that it owns.
function hoverMenus() {
  const menus = new Map();
  const read = (rules) => {
    for (const rule of rules) {
      if (rule.cssRules?.length) read(rule.cssRules);
      if (!rule.style?.display && !rule.style?.visibility) continue;
      for (const selector of rule.selectorText?.split(",") ?? []) {
        const [owner, inner] = selector.split(":hover");
        for (const element of inner?.trim() ? allMatching(owner) : []) {
          menus.set(element, [...(menus.get(element) ?? []), { owner, menu: owner + inner }]);
        }
      }
    }
  };
  for (const sheet of document.styleSheets) {
    try {
      read(sheet.cssRules);
    } catch {
      // another origin's
    }
  }
  return menus;
}

function eventsOfField(field, events) {
  const submitsItself = field.form && [...field.form.elements].some(isSubmit);
  const opens = events.has("click") || field.matches("[role=combobox]") ? ["click"] : events.has("focus") ? ["focus"] : [];
  return submitsItself || field.readOnly ? opens : [...opens, "enter"];
}

function eventsOf(element, inherited, reactions) {
  const events = new Set(reactions.own);
  for (const { kind, selector } of inherited.delegated) if (matches(element, selector)) events.add(kind);
  if (element.matches("body, html")) return [];
  if (element.matches("select")) return ["select"];
  if (element.matches(TYPABLE)) return eventsOfField(element, events);
  const isItem = element.matches(ITEM) && !element.querySelector("li, tr, th") && !element.closest("[role=menu], [role=menubar]");
  for (const kind of ON_ITEMS) {
    if (isItem && inherited.opaque.has(kind)) events.add(kind);
    else if (!isItem && element.querySelector(ITEM)) events.delete(kind);
  }
  if (element.matches("a[href], area[href]")) {
    if (/^(?:https?|javascript):/.test(element.protocol) && !element.hasAttribute("download")) events.add("click");
    else events.delete("click");
  } else if (element.matches(CLICKABLE) || (element.control && !isShown(element.control))) {
    events.add("click");
  } else if (inherited.opaque.size && !inherited.clickable && !element.control) {
    // Some ancestor listens, for elements that only their looks give away.
    const kinds = ["click", ...ON_ITEMS].filter((kind) => inherited.opaque.has(kind));
    if (kinds.length && getComputedStyle(element).cursor === "pointer") events.add(kinds[0]);
  }
  // A listener around many controls is there for them.
  const isMere = () => !isItem && !element.matches(`a, ${CLICKABLE}`) && getComputedStyle(element).cursor !== "pointer";
  if (events.has("click") && isMere() && element.querySelectorAll(`a, input, ${CLICKABLE}`).length > 2) events.delete("click");
  // A click brings the focus along, and a container hears of its fields' focus.
  if (events.has("click") || element.tabIndex < 0 || element.querySelector(`${CLICKABLE}, input, a`)) events.delete("focus");
  if (isSubmit(element) && events.delete("click")) events.add("submit");
  return [...events];
}

// The keys that the page's handlers name. Those of a library are in tables that cannot be read,
// so the usual shortcuts stand in for them.
function keysListenedFor() {
  const keys = new Set();
  const names = Object.fromEntries(Object.entries(KEY_CODES).map(([name, code]) => [code, name]));
  const roots = [window, document, document.documentElement, document.body].filter(Boolean);
  for (const source of roots.flatMap((root) => reactionsOf(root).keyHandlers).map(sourceOf)) {
    const named = [
      ...source.matchAll(/(?:\b(?:key|code)(?:\.to\w+Case\(\))?\s*[!=]==?|\bcase)\s*(["'`])(?:Key)?(.|[A-Z]\w+)\1/g),
      ...source.matchAll(/(["'`])(?:Key)?(.|[A-Z]\w+)\1\s*[!=]==?\s*\w+\.(?:key|code)\b/g),
    ].map((match) => (match[0].includes("Key") ? match[2].toLowerCase() : match[2]));
    for (const [, code] of source.matchAll(/\b(?:keyCode|which)\s*[!=]==?\s*(\d+)/g)) {
      named.push(names[code] ?? (code >= 65 && code <= 90 ? String.fromCharCode(code).toLowerCase() : ""));
    }
    for (const key of named.filter((key) => key.length === 1 || Object.hasOwn(KEY_CODES, key))) {
      keys.add(key);
      if (key.length === 1 && /ctrlKey|metaKey/.test(source)) keys.add(`Control+${key}`);
    }
    if (!named.length) for (const key of ["?", "/", "Control+k"]) keys.add(key);
  }
  return [...keys].slice(0, MAX_KEYS);
}

// An event that has no element. It can be fired on any screen, whether or not it is offered there.
function pageCandidate(key) {
  const [, event, value] = key.match(/^(key|wait|leave)(?: (.+))?$/) ?? [];
  return event && { key, event, value };
}

function candidatesOf(tree, avoid) {
  const found = [];
  const isReachable = reachability();
  const menus = hoverMenus();

  const add = (node, key, event, extra = {}) => {
    if (found.length < MAX_CANDIDATES) found.push({ node, target: node.element, key: `${event} ${key}`, event, ...extra });
  };
  const visit = (node, parent, path, inherited, hoverOwner) => {
    const element = node.element;
    if (!element || element.inert || (avoid && element.matches(avoid))) return;
    node.parent = parent;
    const agent = element.ownerDocument.defaultView.__crawlproj;
    const reactions = agent.reactionsOf(element);
    if (element.localName === "body" || !inherited) inherited = agent.rootReactions();
    const usable = !element.matches(":disabled, [aria-disabled=true]");
    const events = usable ? eventsOf(element, inherited, reactions) : [];
    for (const event of events.length && isReachable(element) ? events : []) {
      if (event !== "select") add(node, path, event, { hoverOwner });
      const options = event === "select" ? [...element.options].filter((o) => !o.disabled && !o.selected) : [];
      options.slice(0, MAX_OPTIONS).forEach((o) => add(node, `${path} ${o.index}`, event, { option: o.index }));
    }
    const passed = {
      delegated: reactions.delegated.length ? [...inherited.delegated, ...reactions.delegated] : inherited.delegated,
      opaque: reactions.own.size ? inherited.opaque.union(reactions.own) : inherited.opaque,
      clickable: (inherited.clickable || events.length > 0) && getComputedStyle(element).cursor === "pointer",
    };
    node.children.forEach((child, index) => visit(child, node, `${path}.${index}`, passed, hoverOwner));
    for (const { owner, menu } of menus.get(element) ?? []) {
      const isMenu = (part) => matches(part, menu) && !isShown(part) && !part.parentElement.closest("a[href], button");
      const hidden = [...element.querySelectorAll("*")].filter(isMenu);
      // A real pointer shows a list of entries as a user sees it.
      const isList = hidden.some((part) => part.querySelectorAll("li").length > 1);
      if (isList && !hoverOwner && !found.some(({ key }) => key === `hover ${path}`) && isReachable(element)) {
        add(node, path, "hover", { opensMenu: true });
      }
      hidden.forEach((part, index) => visit(bareTree(part), node, `${path}.${owner}${index}`, passed, hoverOwner ?? element));
    }
  };
  visit(tree, null, "0", null, null);
  const keys = [...keysListenedFor().map((key) => `key ${key}`), ...(heldTimers().length ? ["wait"] : [])];
  return [...found, ...keys.map(pageCandidate)];
}

const bareTree = (element) => ({ element, tag: element.localName, children: [...element.children].map(bareTree) });

function rootReactions() {
  const roots = [window, document, document.documentElement].map(reactionsOf);
  return { delegated: roots.flatMap((r) => r.delegated), opaque: new Set(roots.flatMap((r) => [...r.own])) };
}
