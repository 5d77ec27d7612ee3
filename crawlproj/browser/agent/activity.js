// Knows whether the page is still at work: mutations, requests and short timers.

const SHORT_MS = 1000; // a timer up to this long is waited for
const native = {
  setTimeout: window.setTimeout.bind(window),
  clearTimeout: window.clearTimeout.bind(window),
  requestAnimationFrame: window.requestAnimationFrame.bind(window),
  now: performance.now.bind(performance),
};

const documentId = `${performance.timeOrigin} ${Math.random()}`;
const work = new Set(); // requests under way (as their paths) and other awaited things
let endless = new Set(); // paths and callbacks that are known never to come to rest
const newlyEndless = new Set();
let changes = 0;
let mutations = 0; // the changes that are not a mere move of the focus
let watchesLayout = false;
let onProgress = () => {};

const observer = new MutationObserver(() => (changes++, mutations++));
const observe = (root) =>
  observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
observe(document);

// Styles can show and hide things on these, with no mutation at all.
for (const type of ["change", "toggle", "hashchange", "focusin", "focusout", "animationend"]) {
  addEventListener(type, () => changes++, true);
}
for (const type of ["mouseover", "mouseout"]) addEventListener(type, (event) => event.isTrusted && changes++, true);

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

for (const watcher of EXPLORES ? [ResizeObserver, IntersectionObserver] : []) {
  wrap(watcher.prototype, "observe", (call, args) => ((watchesLayout = true), call(...args)));
}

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
const xhrEnds = new WeakMap();
wrap(XMLHttpRequest.prototype, "open", (call, args, self) => {
  xhrUrls.set(self, args[1]);
  return call(...args);
});
wrap(XMLHttpRequest.prototype, "send", (call, args, self) => {
  const end = begin(pathOf(xhrUrls.get(self)));
  xhrEnds.set(self, end);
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

function awaitsMoreThanTimers() {
  for (const task of work) if (!endless.has(task.path)) return true;
  return document.readyState === "loading" || framesOf(document).some((frame) => frame.isBusy());
}

const isBusy = () => awaitsMoreThanTimers() || timers.values().some(isAwaited);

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
  if (observer.takeRecords().length) changes++, mutations++;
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

let drawnStamp = null;

// Observers of the layout, and listeners for scrolling, hear of a change only with the next frame.
function awaitDrawing() {
  if (!(watchesLayout || (EXPLORES && scrollTargets.size)) || drawnStamp === changeStamp()) return;
  drawnStamp = changeStamp();
  const end = begin();
  native.requestAnimationFrame(() => nextTask().then(end));
  native.setTimeout(end, 200); // a hidden frame is never drawn
}

const progress = () =>
  new Promise((resolve) => {
    onProgress = resolve;
    native.setTimeout(resolve, 20);
  });

// Resolves to true once a few tasks in a row have passed with nothing to do and nothing changed,
// or to false when the time is up.
async function rest(milliseconds) {
  const deadline = native.now() + milliseconds;
  for (let quiet = 0, restless = 0, drawings = 0; quiet < 3 && restless < 200; ) {
    const before = changeStamp();
    if (isBusy()) {
      if (native.now() > deadline) return false;
      const hasSkipped = await skipToNextTimer();
      if (hasSkipped === null) return false;
      if (!hasSkipped && isBusy()) await progress();
      quiet = 0;
    }
    await nextTask();
    for (const animation of quiet === 1 ? animationsLeft() : []) {
      animation.finish();
      awaitEvent(animation, ["finish"], 100);
    }
    if (quiet === 2 && drawings++ < 4) awaitDrawing();
    [quiet, restless] = changeStamp() === before && !isBusy() ? [quiet + 1, restless] : [0, restless + 1];
    if (isBusy()) restless = 0;
  }
  return true;
}
