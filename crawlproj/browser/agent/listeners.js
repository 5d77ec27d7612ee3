// Finds out which elements react to what, also where a listener sits on an ancestor.

const KINDS = {
  click: "click", mousedown: "click", mouseup: "click", pointerdown: "click", pointerup: "click",
  dblclick: "dblclick", doubleclick: "dblclick",
  mouseenter: "hover", mouseover: "hover", pointerenter: "hover", pointerover: "hover",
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

const picksOfHandler = new WeakMap();
function picksOf(handler) {
  if (!picksOfHandler.has(handler)) {
    const source = String(handler.handleEvent ?? handler.value ?? handler).slice(0, 20000);
    const ways = /\btarget\b|composedPath/.test(source) ? PICKS : [];
    const found = ways.map(([way, selector]) => [...source.matchAll(way)].map(selector));
    picksOfHandler.set(handler, found[0]?.length ? found[0] : found.flat());
  }
  return picksOfHandler.get(handler);
}

// What a target listens for itself (`own`), and for which descendants (`delegated`).
function reactionsOf(target) {
  const own = new Set();
  const delegated = [];
  const add = (kind, selectors) =>
    selectors.length ? delegated.push(...selectors.map((selector) => ({ kind, selector }))) : own.add(kind);
  let added = listeners.get(target) ?? [];
  for (const name of target === window ? [] : Object.keys(target)) {
    if (/^(?:_reactListening|__reactContainer)/.test(name)) {
      added = target === document ? added : []; // React's root hears everything for its tree
    } else if (/^__react(?:Props|EventHandlers)/.test(name)) {
      for (const [prop, handler] of Object.entries(target[name] ?? {})) {
        const type = prop.slice(2).toLowerCase();
        if (prop.startsWith("on") && Object.hasOwn(KINDS, type) && typeof handler === "function") {
          add(KINDS[type], picksOf(handler));
        }
      }
    } else if (/^jQuery\d+$/.test(name) && target[name]?.events) {
      added = added.filter(({ handler }) => handler !== target[name].handle);
      for (const [type, handlers] of Object.entries(target[name].events)) {
        for (const { selector, handler } of Object.hasOwn(KINDS, type) ? handlers : []) {
          add(KINDS[type], selector ? [selector] : picksOf(handler));
        }
      }
    } else if (name === "__click" || name === "$$click") {
      own.add("click"); // Svelte and Solid
    }
  }
  for (const { type, handler } of added) add(KINDS[type], picksOf(handler));
  for (const [property, kind] of HANDLER_PROPERTIES) {
    if (target[property]) add(kind, picksOf(target[property]));
  }
  return { own, delegated };
}

function matches(element, selector) {
  try {
    return element.matches(selector.replace(/^\s*>/, ""));
  } catch {
    return false;
  }
}
