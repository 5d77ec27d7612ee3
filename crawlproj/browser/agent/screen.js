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
    /\b[a-z]{3},\s?\d\d [a-z]{3} \d{4} \d\d:\d\d:\d\d/, // as in HTTP
    /\b\d\d?:\d\d:\d\d(?:\.\d+)?(?:\s?[ap]m)?/,
    /\b1\d{12}\b|\b0\.\d{10,}/, // Date.now() and Math.random()
    /\b(?:\d+\s?[smh]|(?:\d+|an?|a few|less than a)\s?(?:sec(?:ond)?|min(?:ute)?|hour|hr)s?\.?) ago\b/,
    /\bjust now\b|^now$/,
  ].map((pattern) => pattern.source).join("|"),
  "gi",
);
const TOKEN_PARAMETER = /([?&;](?:_|t|ts|v|r|cb|rand\w*|nonce|\w*(?:token|csrf|sess)\w*)=)[^&#]*/gi;
const RIPPLE = "span[class*=ripple i]"; // the wave on a pressed button
const FLEETING_CLASS = /focus|ripple|^ng-(?:un)?(?:touched|dirty|pristine)$|(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{6,}/i;

// Where a thing is and how it moves depends on scrolling and on timing.
const GEOMETRY = new RegExp(
  "^(?:-|display|visibility|opacity|position|top|left|right|bottom|inset|z-index|will-change|pointer-events|" +
    "(?:min-|max-)?(?:width|height)|transform|translate|transition|animation|overflow|margin|padding|outline)",
);

let noiseRules = []; // learned by loading a seed twice: {parent, pattern}
let masksNoise = true;
let ignored = null; // the user's selector of what is no part of a state

// Whether a time of day has been the present one since shortly before the page was loaded.
function isNow(hour, minute) {
  const start = new Date(performance.timeOrigin - 120_000);
  const minutesSince = (Date.now() - start) / 60_000 + 1;
  return [[start.getHours(), start.getMinutes()], [start.getUTCHours(), start.getUTCMinutes()]].some(
    ([h, m]) => ((hour - h) * 60 + minute - m + 1440) % 720 <= minutesSince,
  );
}

function denoised(text) {
  if (!masksNoise || !/\d|ago|now/.test(text)) return text;
  return text
    .replace(NOISE, MASK)
    .replace(/\b(\d\d?):(\d\d)(?:\s?[ap]m)?\b/gi, (time, hour, minute) => (isNow(+hour, +minute) ? MASK : time));
}

function attributesOf(element) {
  const parts = [];
  for (const name of element.getAttributeNames()) {
    let value = element.getAttribute(name);
    if (name === "class") {
      value = [...element.classList].filter((word) => !FLEETING_CLASS.test(word)).sort().join(" ");
    } else if (name === "style") {
      const parts = value.replace(/\s/g, "").split(";");
      value = parts.filter((part) => part === "opacity:0" || (part && !GEOMETRY.test(part))).join();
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
      if ((child.matches(RIPPLE) && !child.textContent) || (ignored && child.matches(ignored))) continue;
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
  return rule && masksNoise ? rule.masked : text;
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

// A 53-bit hash, for names that only need to be told apart.
function digest(text) {
  let [low, high] = [0x811c9dc5, 0x9e3779b9];
  for (let index = 0; index < text.length; index++) {
    low = Math.imul(low ^ text.charCodeAt(index), 0x01000193);
    high = Math.imul((high ^ (high >>> 15)) + low, 0x2c1b3c6d);
  }
  return ((high >>> 11) * 2 ** 32 + (low >>> 0)).toString(36);
}

function describe(tree) {
  const identity = [];
  const lines = [];
  const places = [];
  const marks = []; // each element's tag with its attributes
  const elements = [];
  const visit = (node) => {
    const mark = `<${node.tag} ${node.attributes}>`;
    identity.push(mark);
    if (node.element) {
      marks.push(mark);
      elements.push(node.element);
    }
    for (const child of node.children) {
      if (typeof child !== "string") {
        visit(child);
        continue;
      }
      identity.push(child);
      if (node.element) {
        lines.push(child);
        places.push(node.element);
      }
    }
    identity.push("</>");
  };
  visit(tree);
  return { identity: identity.join("\n"), lines, places, marks, elements };
}

const showsPassword = () => [...document.querySelectorAll("input[type=password]")].some(isShown);
