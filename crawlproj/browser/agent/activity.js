// Knows whether the page is still at work: mutations, requests and short timers.

const SHORT_MS = 1000; // a timer up to this long is waited for
const TICKING_MS = 10000; // a repeating one up to this long may be driving a clock
const native = {
  setTimeout: window.setTimeout.bind(window),
  clearTimeout: window.clearTimeout.bind(window),
  now: performance.now.bind(performance),
};

const documentId = `${performance.timeOrigin} ${Math.random()}`;
const timers = new Map(); // id -> {callback, delay, repeats, waited, polls, cancel}
const work = new Set(); // requests under way (as their paths) and other awaited things
let endless = new Set(); // paths and callbacks that are known never to come to rest
const newlyEndless = new Set();
let runningTimer = null;
let frozen = false;
let changes = 0;
let onProgress = () => {};

const observer = new MutationObserver(() => changes++);
const observe = (root) =>
  observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
observe(document);

// Styles can show and hide things on these, with no mutation at all.
for (const type of ["change", "toggle", "hashchange", "focusin", "focusout", "animationend"]) {
  addEventListener(type, () => changes++, true);
}

function wrap(owner, name, replacement) {
  const original = owner?.[name];
  if (!original) return;
  owner[name] = new Proxy(original, {
    apply: (target, self, args) => replacement((...given) => target.apply(self, given), args, self),
  });
}

function noteChangeOn(owner, ...names) {
  for (const name of names) wrap(owner, name, (call, args) => (changes++, call(...args)));
}
noteChangeOn(CSSStyleSheet.prototype, "insertRule", "deleteRule", "replaceSync");
noteChangeOn(HTMLElement.prototype, "showPopover", "hidePopover", "togglePopover");

wrap(Element.prototype, "attachShadow", (call, args) => {
  const root = call(...args);
  observe(root);
  changes++;
  return root;
});

const signature = (callback) => String(callback).slice(0, 200);

function trackTimers(setName, clearName, kind) {
  const clear = window[clearName].bind(window);
  wrap(window, setName, (call, [callback, delay, ...rest]) => {
    if (typeof callback !== "function") return call(callback, delay, ...rest);
    const timer = { delay: kind === "frame" ? 16 : Number(delay) || 0, repeats: kind === "interval" };
    // A timer that its own callback sets again and again is an interval by another name.
    timer.waited = (runningTimer?.waited ?? 0) + Math.max(timer.delay, 4);
    timer.signature = signature(callback);
    if (runningTimer?.signature === timer.signature && timer.waited > SHORT_MS) {
      endless.add(timer.signature);
      newlyEndless.add(timer.signature);
    }
    timer.ticks = timer.repeats || endless.has(timer.signature);
    timer.polls = runningTimer?.polls;
    timer.inherited = runningTimer?.ticks || runningTimer?.inherited;
    timer.run = () => {
      if (!timer.repeats) {
        timers.delete(key);
        clear(id);
      }
      runningTimer = timer;
      try {
        if (!frozen) callback.apply(window, kind === "frame" ? [native.now()] : rest);
      } finally {
        runningTimer = null;
        onProgress();
      }
    };
    const id = call(() => (timer.repeats && holdingTicks ? null : timer.run()), delay);
    const key = keyOf(kind, id);
    timers.set(key, timer);
    return id;
  });
  wrap(window, clearName, (call, [id]) => {
    timers.delete(keyOf(kind, id));
    onProgress();
    return call(id);
  });
}
const keyOf = (kind, id) => (kind === "frame" ? `frame ${id}` : `${id}`);
let holdingTicks = false;
trackTimers("setTimeout", "clearTimeout", "timeout");
trackTimers("setInterval", "clearInterval", "interval");
trackTimers("requestAnimationFrame", "cancelAnimationFrame", "frame");

function begin(path = "") {
  const task = { path };
  work.add(task);
  return () => {
    work.delete(task);
    onProgress();
  };
}

function awaited(promise, path) {
  const end = begin(path);
  // The page gets a promise of its own, so that its unhandled rejections stay unhandled.
  return promise.finally(end);
}

function pathOf(url) {
  if (runningTimer) runningTimer.polls = true;
  return URL.parse(url?.url ?? url, document.baseURI)?.pathname ?? "";
}

wrap(window, "fetch", (call, args) => awaited(call(...args), pathOf(args[0])));
for (const reader of ["json", "text", "arrayBuffer", "blob"]) {
  wrap(Response.prototype, reader, (call, args, self) => awaited(call(...args), pathOf(self.url)));
}
const xhrUrls = new WeakMap();
wrap(XMLHttpRequest.prototype, "open", (call, args, self) => {
  xhrUrls.set(self, args[1]);
  return call(...args);
});
wrap(XMLHttpRequest.prototype, "send", (call, args, self) => {
  const end = begin(pathOf(xhrUrls.get(self)));
  self.addEventListener("loadend", end, { once: true });
  try {
    return call(...args);
  } catch (error) {
    end();
    throw error;
  }
});

function awaitEvent(target, types, longestMs) {
  const end = begin();
  for (const type of types) target.addEventListener(type, end, { once: true });
  native.setTimeout(end, longestMs);
}
let idleCalls = 0; // some pages ask again for ever
wrap(window, "requestIdleCallback", (call, [callback, options]) => {
  const end = idleCalls++ < 20 ? begin() : () => {};
  native.setTimeout(end, 100);
  return call((deadline) => (end(), callback(deadline)), options);
});
// These answer through another process, which takes longer than the quiet ticks below.
for (const name of ["back", "forward", "go"]) {
  wrap(History.prototype, name, (call, args) => (awaitEvent(window, ["popstate"], 300), call(...args)));
}
for (const [owner, name] of [[IDBFactory, "open"], [IDBDatabase, "transaction"]]) {
  wrap(owner.prototype, name, (call, args) => {
    const result = call(...args);
    awaitEvent(result, ["success", "complete", "error", "abort"], SHORT_MS);
    return result;
  });
}

const isAwaited = (timer) =>
  !timer.ticks && !timer.inherited && timer.delay <= SHORT_MS && timer.waited <= 3 * SHORT_MS;

function isBusy() {
  for (const task of work) if (!endless.has(task.path)) return true;
  for (const timer of timers.values()) if (isAwaited(timer)) return true;
  return document.readyState === "loading" || framesOf(document).some((frame) => frame.isBusy());
}

function framesOf(root) {
  const agents = [];
  for (let index = 0; index < root.defaultView.length; index++) {
    try {
      if (root.defaultView[index].__crawlproj) agents.push(root.defaultView[index].__crawlproj);
    } catch {
      // another origin
    }
  }
  return agents;
}

// Differs after any change. A sum would not, since a frame that goes takes its count along.
function changeStamp() {
  if (observer.takeRecords().length) changes++;
  return `${documentId} ${changes} (${framesOf(document).map((frame) => frame.changeStamp())})`;
}

const channel = new MessageChannel();
const tickWaiters = [];
channel.port1.onmessage = () => tickWaiters.shift()();
const nextTask = () =>
  new Promise((resolve) => {
    tickWaiters.push(resolve);
    channel.port2.postMessage(0);
  });

const animationsLeft = () =>
  document
    .getAnimations()
    .filter((a) => a.playState === "running" && a.effect?.getComputedTiming().endTime <= SHORT_MS);

// Resolves to true once a few tasks in a row have passed with nothing to do and nothing changed,
// or to false when the time is up.
async function rest(milliseconds) {
  const deadline = native.now() + milliseconds;
  for (let quiet = 0, restless = 0; quiet < 3 && restless < 200; ) {
    const before = changeStamp();
    if (isBusy()) {
      if (native.now() > deadline) return false;
      await new Promise((resolve) => {
        onProgress = resolve;
        native.setTimeout(resolve, 20);
      });
      quiet = 0;
    }
    await nextTask();
    for (const animation of quiet === 1 ? animationsLeft() : []) {
      animation.finish();
      awaitEvent(animation, ["finish"], 100);
    }
    [quiet, restless] = changeStamp() === before && !isBusy() ? [quiet + 1, restless] : [0, restless + 1];
    if (isBusy()) restless = 0;
  }
  return true;
}

let skew = 0;
let skews = 0;
window.Date = new Proxy(Date, {
  construct: (target, args, kind) =>
    Reflect.construct(target, args.length || !skew ? args : [target.now() + skew], kind),
});
wrap(Date, "now", (call) => call() + skew);
wrap(performance, "now", (call) => call() + skew);

const tickingTimers = () => [...timers.values()].filter((t) => t.ticks && t.delay <= TICKING_MS);

// Runs the repeating timers now, as if a few seconds had passed, to see what they change.
async function tick({ polls }) {
  skew = 1100 * (2 + (skews++ % 7));
  for (const timer of tickingTimers()) {
    try {
      if (polls || !timer.polls) timer.run();
    } catch {
      // it throws on its own time too, and is reported then
    }
  }
  await rest(2 * SHORT_MS);
  skew = 0;
}
