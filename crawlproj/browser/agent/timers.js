// The page's timers and its clock. The agent skips the waits of short timers. One that explores holds
// long ones until it is told to wait, so that a screen does not depend on the machine's speed.

const TICKING_MS = 10000; // a repeating timer up to this long may be driving a clock
const FRAME_MS = 16;
const FRAME_SKIP_MS = 200; // an animation that goes by the clock then ends in a few frames

const timers = new Map(); // id -> {delay, due, repeats, waited, ticks, polls, held, run}
let runningTimer = null;
let frozen = false;
let holdingTicks = false;
let timersHeld = 0;
let skew = 0; // how far the page's clock is ahead
let realTimeUntil = 0;

window.Date = new Proxy(Date, {
  construct: (target, args, kind) => Reflect.construct(target, args.length || !skew ? args : [target.now()], kind),
});
wrap(Date, "now", (call) => call() + Math.round(skew));
wrap(performance, "now", (call) => call() + skew);
const pageNow = () => native.now() + skew;

const signature = (callback) => String(callback).slice(0, 200);
const keyOf = (kind, id) => (kind === "frame" ? `frame ${id}` : `${id}`);

function newTimer(callback, delay, kind) {
  const timer = { kind, delay, due: pageNow() + delay, repeats: kind === "interval", signature: signature(callback) };
  timer.held = EXPLORES && kind === "timeout" && delay > SHORT_MS;
  // A timer that its own callback sets again and again is an interval by another name.
  timer.waited = (runningTimer?.held ? 0 : (runningTimer?.waited ?? 0)) + Math.max(delay, 4);
  if (runningTimer?.signature === timer.signature && timer.waited > SHORT_MS && !timer.held) {
    endless.add(timer.signature);
    if (!EXPLORES) newlyEndless.add(timer.signature); // a state must not depend on earlier loads
  }
  timer.ticks = !timer.held && (timer.repeats || endless.has(timer.signature));
  timer.polls = runningTimer?.polls;
  timer.inherited = runningTimer?.ticks || runningTimer?.inherited;
  if (timer.held && delay <= TICKING_MS) timersHeld++;
  return timer;
}

function trackTimers(setName, clearName, kind) {
  const clear = window[clearName].bind(window);
  wrap(window, setName, (call, [callback, delay, ...rest]) => {
    if (typeof callback !== "function") return call(callback, delay, ...rest);
    const timer = newTimer(callback, kind === "frame" ? FRAME_MS : Number(delay) || 0, kind);
    timer.run = () => {
      if (!timer.repeats) {
        timers.delete(key);
        clear(id);
      }
      runningTimer = timer;
      try {
        if (!frozen) callback.apply(window, kind === "frame" ? [pageNow()] : rest);
      } finally {
        runningTimer = null;
        onProgress();
      }
    };
    const isLeftToAgent = () => timer.held || (timer.repeats && holdingTicks) || (EXPLORES && timer.ticks && timer.delay > 100);
    const id = call(() => isLeftToAgent() || timer.run(), delay);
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
trackTimers("setTimeout", "clearTimeout", "timeout");
trackTimers("setInterval", "clearInterval", "interval");
trackTimers("requestAnimationFrame", "cancelAnimationFrame", "frame");

// What these set going happens out of the agent's sight, and a page may race it with a timer.
const keepRealTime = (call, args) => ((realTimeUntil = native.now() + 500), call(...args));
wrap(Worker.prototype, "postMessage", keepRealTime);
wrap(WebSocket.prototype, "send", keepRealTime);
wrap(Navigator.prototype, "sendBeacon", keepRealTime);
window.Worker = new Proxy(Worker, { construct: (...args) => keepRealTime(Reflect.construct, args) });

const isAwaited = (timer) =>
  !timer.ticks && !timer.inherited && timer.delay <= SHORT_MS && timer.waited <= 3 * SHORT_MS;
const byDue = (left, right) => left.due - right.due;

function runEarly(timer, skipped = timer.due - pageNow()) {
  skew += Math.max(0, skipped);
  try {
    timer.run();
  } catch (error) {
    reportError(error);
  }
}

// Only the crawler sees the scripts that are on their way, which a timer may be waiting for. So when
// reading links, each of its calls allows one skip.
let isSkipAllowed = false;

// Runs the next timer now, if the page has nothing else to wait for. Returns whether it did, or null
// if that needs another call.
async function skipToNextTimer() {
  const maySkip = () => native.now() > realTimeUntil && !awaitsMoreThanTimers();
  if (!maySkip()) return false;
  const before = changeStamp();
  await nextTask(); // frameworks queue work of their own, which comes first
  await nextTask();
  if (changeStamp() !== before) return true;
  const awaited = [...timers.values()].filter(isAwaited);
  // The first frames of a chain are real ones, since a page asks for them to have been drawn.
  if (!maySkip() || !awaited.length || awaited.some((t) => t.kind === "frame" && t.waited <= 2 * FRAME_MS)) return false;
  const [next] = awaited.sort(byDue);
  if (!EXPLORES) {
    if (next.delay <= FRAME_MS) return false;
    if (!isSkipAllowed) return null;
    isSkipAllowed = false;
  }
  runEarly(next, next.kind === "frame" ? FRAME_SKIP_MS : undefined);
  return true;
}

const heldTimers = () => [...timers.values()].filter((t) => t.held && t.delay <= TICKING_MS).sort(byDue);

async function runHeldTimers() {
  for (const timer of heldTimers()) {
    if (heldTimers().includes(timer)) runEarly(timer);
    await nextTask();
  }
}

const tickingTimers = () => [...timers.values()].filter((t) => t.ticks && t.delay <= TICKING_MS);
let ticksRun = 0;

// Runs the repeating timers now, as if a few seconds had passed, to see what they change.
async function tick({ polls }) {
  const ahead = 1100 * (2 + (ticksRun++ % 7));
  skew += ahead;
  for (const timer of tickingTimers()) {
    try {
      if (polls || !timer.polls) timer.run();
    } catch {
      // only what a page does in its own time counts as its error
    }
  }
  await rest(2 * SHORT_MS);
  skew -= ahead;
}
