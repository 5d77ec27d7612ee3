// Names an element so that it is found again after a reload: by role and name, else by selector.

const ROLES = { a: "link", area: "link", button: "button", summary: "button", select: "combobox", textarea: "textbox" };
const INPUT_ROLES = { button: "button", submit: "button", image: "button", reset: "button", checkbox: "checkbox", radio: "radio" };

// Frameworks number their ids as they go: radix-_r_b_, mui-12, id-3fa8c1.
const isStableId = (id) => /^[a-z][a-z_-]*$/i.test(id) && !/(?:^|[-_])r_|[a-z]{24}/i.test(id);

function roleOf(element) {
  const native = element.localName === "input" ? (INPUT_ROLES[element.type] ?? "textbox") : ROLES[element.localName];
  return element.getAttribute("role") || native || element.localName;
}

function selectorOf(element) {
  const root = element.getRootNode();
  const outer = root.host ?? root.defaultView?.frameElement;
  const prefix = outer ? selectorOf(outer) + (root.host ? " >> " : " >>> ") : "";
  const steps = [];
  for (let node = element; node; node = node.parentElement) {
    const id = node.getAttribute("id") ?? "";
    if (isStableId(id) && root.querySelectorAll(`#${id}`).length === 1) {
      steps.unshift(`#${id}`);
      break;
    }
    const alike = [...node.parentNode.children].filter((other) => other.localName === node.localName);
    const tag = CSS.escape(node.localName);
    steps.unshift(alike.length > 1 ? `${tag}:nth-of-type(${alike.indexOf(node) + 1})` : tag);
    if (node.localName === "body") break;
  }
  return prefix + steps.join(" > ");
}

// The reverse of selectorOf.
function elementAt(selector) {
  const parts = selector.split(/( >>>? )/);
  let element = null;
  for (let index = 0; index < parts.length; index += 2) {
    const root = index ? (element?.shadowRoot ?? element?.contentDocument) : document;
    const found = [...(root?.querySelectorAll(parts[index]) ?? [])];
    // In a shadow root, a path from the top also matches further down.
    element = found.find((each) => selectorOf(each) === parts.slice(0, index + 1).join("")) ?? found[0];
  }
  return element;
}

const tidy = (text) => denoised(text.replace(/\s+/g, " ").trim().slice(0, 200)).toWellFormed();

function labelOf(element) {
  const sources = [
    () => !element.matches("select, textarea") && (element.innerText ?? element.textContent),
    () => element.getAttribute("aria-label"),
    () => element.labels?.[0]?.innerText,
    () => /^(?:button|submit)$/.test(element.type) && element.value,
    ...["title", "placeholder", "alt", "name"].map((name) => () => element.getAttribute(name)),
    () => element.querySelector("img[alt]")?.alt,
  ];
  return tidy(sources.values().map((source) => source() || "").find((text) => text.trim()) ?? "");
}

function namesakes(role, name, elements) {
  // Reading the visible text of every large container would take long.
  const mayFit = (element) => roleOf(element) === role && element.textContent.length < 2000;
  return elements.filter((element) => mayFit(element) && labelOf(element) === name);
}

// `nth` counts among the shown elements of that role and name, and is null if they do not find it.
function locatorOf(element, elements) {
  const [role, name] = [roleOf(element).slice(0, 100).toWellFormed(), labelOf(element)];
  const nth = name ? namesakes(role, name, elements).indexOf(element) : -1;
  return { role, name, nth: nth < 0 ? null : nth, selector: selectorOf(element).slice(0, 2000).toWellFormed() };
}

const locate = ({ role, name, nth, selector }, elements) =>
  (nth != null && namesakes(role, name, elements)[nth]) || elementAt(selector);
