// What a user could do on a screen. A candidate's key is its place in the normalised tree,
// so it names the same element whenever the screen is the same.

const CLICKABLE =
  "button, summary, input:is([type=button], [type=checkbox], [type=radio], [type=submit], [type=image]), " +
  ["button", "link", "tab", "menuitem", "menuitemcheckbox", "menuitemradio", "option", "switch",
    "checkbox", "radio", "treeitem", "combobox"].map((role) => `[role=${role}]:not(input)`).join();
const TYPABLE =
  "textarea, input:not([type=button], [type=checkbox], [type=radio], [type=submit], [type=image], " +
  "[type=reset], [type=file], [type=hidden], [type=range], [type=color])";
const MAX_OPTIONS = 10;
const MAX_CANDIDATES = 2000;

const isSubmit = (element) => element.form && /^(?:submit|image)$/.test(element.type);
const isStableId = (id) => /^[a-z][\w-]*$/i.test(id) && !/\d{3}|\d[a-z]|[a-z]{4}\d\d|[a-z\d]{16}/i.test(id);

function selectorOf(element) {
  const root = element.getRootNode();
  const outer = root.host ?? root.defaultView?.frameElement;
  const prefix = outer ? selectorOf(outer) + (root.host ? " >> " : " >>> ") : "";
  const steps = [];
  for (let node = element; node; node = node.parentElement) {
    if (isStableId(node.getAttribute("id") ?? "") && root.querySelectorAll(`#${node.getAttribute("id")}`).length === 1) {
      steps.unshift(`#${node.getAttribute("id")}`);
      break;
    }
    const alike = [...node.parentNode.children].filter((other) => other.localName === node.localName);
    const tag = CSS.escape(node.localName);
    steps.unshift(alike.length > 1 ? `${tag}:nth-of-type(${alike.indexOf(node) + 1})` : tag);
    if (node.localName === "body") break;
  }
  return prefix + steps.join(" > ");
}

function labelOf(element) {
  const shown = element.matches("select, textarea") ? "" : (element.innerText ?? element.textContent);
  const label = [
    shown,
    element.getAttribute("aria-label"),
    element.labels?.[0]?.innerText,
    /^(?:button|submit)$/.test(element.type) && element.value,
    ...["title", "placeholder", "alt", "name"].map((name) => element.getAttribute(name)),
  ].find((text) => text && text.trim());
  return denoised((label ?? "").replace(/\s+/g, " ").trim().slice(0, 200));
}

// An open modal dialog, or a layer over the whole window, keeps the user from all beneath it.
function reachability() {
  const modal = document.querySelector("dialog:modal");
  if (modal) return (element) => modal.contains(element) || element.getRootNode() !== document;
  const layer = document.elementsFromPoint(innerWidth / 2, innerHeight / 2).find((element) => {
    const box = element.getBoundingClientRect();
    const covers = box.width * box.height >= 0.9 * innerWidth * innerHeight;
    return covers && getComputedStyle(element).position === "fixed";
  });
  return (element) => {
    if (!layer || layer.contains(element) || element.getRootNode() !== document) return true;
    const box = element.getBoundingClientRect();
    const stack = document.elementsFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    return stack.includes(element) && stack.indexOf(element) < stack.indexOf(layer);
  };
}

// Menus that a style sheet alone shows on hover, as pairs of selectors.
function hoverMenus() {
  const menus = [];
  const read = (rules) => {
    for (const rule of rules) {
      if (rule.cssRules?.length) read(rule.cssRules);
      if (!rule.style?.display && !rule.style?.visibility) continue;
      for (const selector of rule.selectorText?.split(",") ?? []) {
        const [owner, inner] = selector.split(":hover");
        if (inner?.trim()) menus.push({ owner, menu: owner + inner });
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

function eventsOf(element, inherited, reactions) {
  const events = new Set(reactions.own);
  for (const { kind, selector } of inherited.delegated) if (matches(element, selector)) events.add(kind);
  if (element.matches("body, html")) return [];
  if (element.matches("select")) return ["select"];
  if (element.matches(TYPABLE)) {
    const submitsItself = element.form && [...element.form.elements].some(isSubmit);
    return submitsItself || element.readOnly ? [] : ["enter"];
  }
  if (element.matches("a[href], area[href]")) {
    if (/^(?:https?|javascript):/.test(element.protocol) && !element.hasAttribute("download")) events.add("click");
    else events.delete("click");
  } else if (element.matches(CLICKABLE) || (element.control && !isShown(element.control))) {
    events.add("click");
  } else if (inherited.opaque && !inherited.clickable && !element.control) {
    // Some ancestor listens, for elements that only their looks give away.
    if (getComputedStyle(element).cursor === "pointer") events.add("click");
  }
  if (isSubmit(element) && events.delete("click")) events.add("submit");
  return [...events];
}

function candidatesOf(tree, avoid) {
  const found = [];
  const isReachable = reachability();
  const menus = hoverMenus();

  const add = (element, key, event, extra = {}) => {
    if (found.length < MAX_CANDIDATES) found.push({ target: element, key: `${event} ${key}`, event, ...extra });
  };
  const visit = (node, path, inherited, hoverOwner) => {
    const element = node.element;
    if (!element || element.inert || (avoid && element.matches(avoid))) return;
    const agent = element.ownerDocument.defaultView.__crawlproj;
    const reactions = agent.reactionsOf(element);
    if (element.localName === "body") inherited = agent.rootReactions();
    const usable = !element.matches(":disabled, [aria-disabled=true]");
    const events = usable ? eventsOf(element, inherited, reactions) : [];
    for (const event of events.length && isReachable(element) ? events : []) {
      if (event !== "select") add(element, path, event, { hoverOwner });
      const options = event === "select" ? [...element.options].filter((o) => !o.disabled) : [];
      options.slice(0, MAX_OPTIONS).forEach((o) => add(element, `${path} ${o.index}`, event, { option: o.index }));
    }
    const passed = {
      delegated: reactions.delegated.length ? [...inherited.delegated, ...reactions.delegated] : inherited.delegated,
      opaque: inherited.opaque || reactions.own.has("click"),
      clickable: (inherited.clickable || events.length > 0) && getComputedStyle(element).cursor === "pointer",
    };
    node.children.forEach((child, index) => visit(child, `${path}.${index}`, passed, hoverOwner));
    for (const { owner, menu } of menus.filter(({ owner }) => matches(element, owner))) {
      const hidden = [...element.querySelectorAll("*")].filter((e) => matches(e, menu) && !isShown(e));
      hidden.forEach((part, index) => visit(bareTree(part), `${path}.${owner}${index}`, passed, hoverOwner ?? element));
    }
  };
  visit(tree, "0", null, null);
  return found;
}

const bareTree = (element) => ({ element, children: [...element.children].map(bareTree) });

function rootReactions() {
  const roots = [window, document, document.documentElement].map(reactionsOf);
  return { delegated: roots.flatMap((r) => r.delegated), opaque: roots.some((r) => r.own.has("click")) };
}
