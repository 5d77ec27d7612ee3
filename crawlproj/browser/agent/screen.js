// The screen as a normalised tree: what is visible, without what changes by itself.

const MASK = "\u2026";
const UNSHOWN = new Set(["script", "style", "noscript", "template", "link", "meta", "head"]);
const OPAQUE = new Set(["svg", "canvas", "textarea", "video", "audio"]);
const TELLING = new RegExp(
  "^(?:role|type|alt|href|src|open|disabled|placeholder|data-state|" +
    "aria-(?:expanded|selected|checked|pressed|hidden|current|disabled|label|sort))$",
);
const NOISE = new RegExp(
  [
    /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/, // UUID
    /\b(?=[a-z_]*\d)(?=[\d_]*[a-z])\w{16,}\b/, // token
    /\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.]*Z?/,
    /\b\d\d?:\d\d:\d\d(?:\.\d+)?(?:\s?[ap]m)?/,
    /\b1\d{12}\b|\b0\.\d{10,}/, // Date.now() and Math.random()
    /\b(?:\d+|an?|a few) (?:sec(?:ond)?|min(?:ute)?|hour)s? ago\b|\bjust now\b/,
  ].map((pattern) => pattern.source).join("|"),
  "gi",
);
const TOKEN_PARAMETER = /([?&;](?:_|t|ts|v|r|cb|rand\w*|nonce|\w*(?:token|csrf|sess)\w*)=)[^&#]*/gi;
const FLEETING_CLASS = /focus|ripple|^ng-(?:un)?(?:touched|dirty|pristine)$|(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{6,}/i;

let noiseRules = []; // learned by loading a seed twice: {parent, pattern}

function isNow(hour, minute) {
  const now = new Date();
  return [[now.getHours(), now.getMinutes()], [now.getUTCHours(), now.getUTCMinutes()]].some(
    ([h, m]) => Math.abs((h % 12) * 60 + m - (hour % 12) * 60 - minute) <= 1,
  );
}

function denoised(text) {
  if (!/\d|ago|now/.test(text)) return text;
  return text
    .replace(NOISE, MASK)
    .replace(/\b(\d\d?):(\d\d)\b/g, (time, hour, minute) => (isNow(+hour, +minute) ? MASK : time));
}

function attributesOf(element) {
  const parts = [];
  for (const name of element.getAttributeNames()) {
    let value = element.getAttribute(name);
    if (name === "class") {
      value = [...element.classList].filter((word) => !FLEETING_CLASS.test(word)).sort().join(" ");
    } else if (name === "style") {
      value = value.replace(/(?:display|visibility)\s*:[^;]*|opacity:\s*1\b|[\s;]/g, "");
    } else if (TELLING.test(name)) {
      value = denoised(value.slice(0, 500).replace(TOKEN_PARAMETER, "$1")) || "true";
    } else continue;
    if (value && value !== "false") parts.push(`${name}=${value}`);
  }
  return parts.sort().join(" ");
}

function childrenOf(element) {
  if (element.localName === "iframe" || element.localName === "frame") {
    return element.contentDocument?.body ? [element.contentDocument.body] : [];
  }
  if (element.localName === "slot" && element.assignedNodes().length) return element.assignedNodes();
  return OPAQUE.has(element.localName) ? [] : (element.shadowRoot ?? element).childNodes;
}

function isShown(element) {
  if (element.checkVisibility({ visibilityProperty: true })) return true;
  if (element.localName === "option" || element.localName === "optgroup") return true;
  return getComputedStyle(element).display === "contents";
}

// A node is a string of text, or {element, tag, attributes, children}.
function treeOf(element, depth = 0) {
  const children = [];
  let text = "";
  const endText = () => {
    text = text.replace(/\s+/g, " ").trim();
    if (text) children.push(withoutLearnedNoise(element, denoised(text)));
    text = "";
  };
  const closed = element.localName === "details" && !element.open;
  for (const child of depth < 400 ? childrenOf(element) : []) {
    if (child.nodeType === Node.TEXT_NODE) {
      if (!closed) text += child.data;
    } else if (child.nodeType === Node.ELEMENT_NODE && !UNSHOWN.has(child.localName) && isShown(child)) {
      endText();
      children.push(treeOf(child, depth + 1));
    }
  }
  endText();
  return { element, tag: element.localName, attributes: attributesOf(element), children };
}

const placeOf = (element) => `${element.localName}.${element.getAttribute("class") ?? ""}`;

function withoutLearnedNoise(element, text) {
  const rule = noiseRules.find((r) => r.parent === placeOf(element) && r.pattern.test(text));
  return rule ? rule.masked : text;
}

function screenTree() {
  const root = treeOf(document.body ?? document.documentElement);
  root.children.unshift({ tag: "title", attributes: "", children: [denoised(document.title)] });
  return root;
}

const tagOf = (node) => node.tag ?? "";

// Masks in `after` whatever differs from `before`, which is the same screen one tick earlier.
function maskTicking(before, after) {
  const old = before.children;
  if (old.length !== after.children.length || old.some((n, i) => tagOf(n) !== tagOf(after.children[i]))) {
    after.children = [MASK];
    return;
  }
  // As in a carousel, a mark that moves between siblings says nothing about any of them.
  const moving = old.filter((node, i) => node.attributes !== after.children[i].attributes).length;
  after.children.forEach((node, i) => {
    if (typeof node === "string") {
      if (node !== old[i]) after.children[i] = MASK;
      return;
    }
    if (moving > 1 || node.attributes !== old[i].attributes) node.attributes = MASK;
    maskTicking(old[i], node);
  });
}

function describe(tree) {
  const identity = [];
  const lines = [];
  const places = [];
  // The shape is the tree without text, and with one of each run of like siblings.
  const visit = (node) => {
    identity.push(`<${node.tag} ${node.attributes}>`);
    const shapes = [];
    for (const child of node.children) {
      if (typeof child === "string") {
        identity.push(child);
        if (node.element) {
          lines.push(child);
          places.push(node.element);
        }
      } else {
        const shape = visit(child);
        if (!shapes.includes(shape) && shapes.length < 50) shapes.push(shape);
      }
    }
    identity.push("</>");
    return `${node.tag}(${shapes})`;
  };
  const shape = visit(tree);
  return { identity: identity.join("\n"), shape, size: identity.length, lines, places };
}
