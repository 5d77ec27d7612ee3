// Finds out which elements react to what, also where a listener sits on an ancestor.

const KINDS = {
  click: "click", mousedown: "click", mouseup: "click", pointerdown: "click", pointerup: "click",
  dblclick: "dblclick", doubleclick: "dblclick",
  mouseenter: "hover", mouseover: "hover", pointerenter: "hover", pointerover: "hover",
  contextmenu: "contextmenu", focus: "focus", focusin: "focus",
  keydown: "key", keyup: "key", keypress: "key",
};
const HANDLER_PROPERTIES = Object.keys(KINDS).map((type) => [`on${type}`, KINDS[type]]);
// How a delegating handler picks its elements, and the selector that each way amounts to.
const PICKS = [
  [/\.(?:closest|matches)\(\s*(["'`])(.+?)\1/g, (match) => match[2]],
  [/\.dataset\.(\w+)/g, (match) => `[data-${match[1].replace(/[A-Z]/g, "-$&").toLowerCase()}]`],
  [/\.(?:get|has)Attribute\(\s*["'`]([\w-]+)/g, (match) => `[${match[1]}]`],
  [/target\.classList\.contains\(\s*["'`]([\w-]+)/g, (match) => `.${match[1]}`],
  [/\.className\s*[!=]==?\s*["'`]([\w-]+)/g, (match) => `.${match[1]}`],
  [/\.id\s*[!=]==?\s*["'`]([\w-]+)/g, (match) => `#${match[1]}`],
  [/\.(?:tagName|nodeName)\s*[!=]==?\s*["'`](\w+)/g, (match) => match[1].toLowerCase()],
];

const listeners = new WeakMap(); // target -> [{type, handler}]
const scrollTargets = new Set();

wrap(EventTarget.prototype, "addEventListener", (call, args, self = window) => {
  const [type, handler] = args;
  if (handler && Object.hasOwn(KINDS, type)) {
    listeners.set(self, [...(listeners.get(self) ?? []), { type, handler }]);
  } else if ((type === "scroll" || type === "wheel") && scrollTargets.size < 100) {
    scrollTargets.add(self);
  }
  return call(...args);
});
wrap(EventTarget.prototype, "removeEventListener", (call, args, self = window) => {
  const kept = listeners.get(self)?.filter((l) => l.type !== args[0] || l.handler !== args[1]);
  if (kept) listeners.set(self, kept);
  return call(...args);
});

const sourceOf = (handler) => String(handler.handleEvent ?? handler.value ?? handler).slice(0, 20000);

const picksOfHandler = new WeakMap();
function picksOf(handler) {
  if (!picksOfHandler.has(handler)) {
    const source = sourceOf(handler);
    const ways = /\btarget\b|composedPath/.test(source) ? PICKS : [];
    const found = ways.map(([way, selector]) => [...source.matchAll(way)].map(selector));
    picksOfHandler.set(handler, found[0]?.length ? found[0] : found.flat());
  }
  return picksOfHandler.get(handler);
}

// What a target listens for itself (`own`), for which descendants (`delegated`), and its handlers
// of keys.
function reactionsOf(target) {
  const own = new Set();
  const delegated = [];
  const keyHandlers = [];
  const add = (kind, handler, selector) => {
    if (/^[\w\s]*\(\)\s*(?:=>\s*)?\{\s*\}$/.test(handler?.length === 0 ? sourceOf(handler) : "")) return; // React adds these
    if (kind === "key") return keyHandlers.push(handler);
    const selectors = selector ? [selector] : picksOf(handler);
    return selectors.length ? delegated.push(...selectors.map((each) => ({ kind, selector: each }))) : own.add(kind);
  };
  let added = listeners.get(target) ?? [];
  for (const name of target === window ? [] : Object.keys(target)) {
    if (/^(?:_reactListening|__reactContainer)/.test(name)) {
      // React's root hears everything for its tree, through bound functions.
      added = added.filter(({ handler }) => target === document && !sourceOf(handler).includes("[native code]"));
    } else if (/^__react(?:Props|EventHandlers)/.test(name)) {
      for (const [prop, handler] of Object.entries(target[name] ?? {})) {
        const type = prop.slice(2).toLowerCase();
        if (prop.startsWith("on") && Object.hasOwn(KINDS, type) && typeof handler === "function") {
          add(KINDS[type], handler);
        }
      }
    } else if (/^jQuery\d+$/.test(name) && target[name]?.events) {
      added = added.filter(({ handler }) => handler !== target[name].handle);
      for (const [type, handlers] of Object.entries(target[name].events)) {
        for (const { selector, handler } of Object.hasOwn(KINDS, type) ? handlers : []) {
          add(KINDS[type], handler, selector);
        }
      }
    } else if (name === "__click" || name === "$$click") {
      own.add("click"); // Svelte and Solid
    }
  }
  for (const { type, handler } of added) add(KINDS[type], handler);
  for (const [property, kind] of HANDLER_PROPERTIES) {
    if (target[property]) add(kind, target[property]);
  }
  return { own, delegated, keyHandlers };
}

function matches(element, selector) {
  try {
    return element.matches(selector.replace(/^\s*>/, ""));
  } catch {
    return false;
  }
}

function allMatching(selector) {
  try {
    return document.querySelectorAll(selector);
  } catch {
    return [];
  }
}
