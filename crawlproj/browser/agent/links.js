// Gathers the links that a page's own markup does not show: by scrolling, by clicking `expand`, and
// by letting time pass. Each generator yields where the page must come to rest.

const MAX_IDLE_ROUNDS = 12; // in which the page grew, but gave no link
const MAX_IDLE_CLICKS = 50;
const MAX_EXTRA_LINKS = 100000;
const extraLinks = new Map();
const closedRoots = new WeakMap();
const idleControls = new WeakSet();
let idleClicks = 0;
let revealing = null;
let revealingWasCut = false;

wrap(Element.prototype, "attachShadow", (call, args, self) => {
  const root = call(...args);
  if (root.mode === "closed") closedRoots.set(self, root);
  return root;
});

const rootWithin = (element) => element.shadowRoot ?? closedRoots.get(element) ?? element.contentDocument;

function gatherLinks(root, inMarkup) {
  for (const element of root.querySelectorAll("*")) {
    if (!inMarkup && element.matches("a[href], area[href]")) keepLink(element);
    if (element.onscroll) scrollTargets.add(element);
    const inner = rootWithin(element);
    if (inner) gatherLinks(inner, false);
  }
}

function keepLink(link) {
  const href = link.href.baseVal ?? link.href;
  if (extraLinks.has(href) || extraLinks.size >= MAX_EXTRA_LINKS) return;
  const copy = document.createElement("a");
  for (const name of ["rel", "data-method", "data-turbo-method"]) {
    if (link.hasAttribute(name)) copy.setAttribute(name, link.getAttribute(name));
  }
  copy.setAttribute("href", href);
  copy.textContent = link.textContent.slice(0, 400);
  extraLinks.set(href, copy.outerHTML);
}

// Keeps the present links too, since a long list drops its rows as they scroll away.
function countLinks() {
  gatherLinks(document, false);
  return extraLinks.size;
}

function* matchesWithin(root, selector) {
  yield* root.querySelectorAll(selector);
  for (const element of root.querySelectorAll("*")) {
    if (rootWithin(element)) yield* matchesWithin(rootWithin(element), selector);
  }
}

async function* clickWhileLinksGrow(selector) {
  const isReady = (control) => !idleControls.has(control) && !control.disabled && isShown(control);
  while (idleClicks < MAX_IDLE_CLICKS) {
    const control = matchesWithin(document, selector).find(isReady);
    if (!control) return;
    const known = countLinks();
    ACTIONS.click(control);
    yield;
    if (countLinks() === known) {
      idleControls.add(control);
      idleClicks++;
    }
  }
}

const lateTimers = () => [...timers.values()].filter((t) => t.kind !== "frame" && t.due < pageNow() + TICKING_MS);
const isDeadEnd = () => !document.querySelector("a[href], area[href]") && !extraLinks.size;

// A page with no link may be a splash screen or a countdown, so its next seconds are run at once.
async function* runTimersEarly() {
  // A dashboard that refreshes itself is no stub that waits for a cookie.
  window.navigation?.addEventListener("navigate", (event) => {
    if (event.destination.url === location.href) event.preventDefault();
  });
  const end = pageNow() + TICKING_MS;
  for (let runs = 0; runs < 200 && isDeadEnd(); runs++) {
    const [timer] = lateTimers().filter((t) => t.due <= end && !t.polls).sort(byDue);
    if (!timer) break;
    runEarly(timer);
    if (timer.repeats) timer.due = pageNow() + Math.max(timer.delay, 100);
    await nextTask();
    if (isBusy()) yield;
  }
  yield;
}

// Returns whether the page was still giving links when the rounds were used up.
async function* reveal(expand, rounds) {
  const extent = () => `${countLinks()} ${allTracks().map(sizeOf)} ${watched.size}`;
  let known;
  if (isDeadEnd() && lateTimers().length) yield* runTimersEarly();
  for (let round = 0, idle = 0; round < rounds && idle < MAX_IDLE_ROUNDS; round++) {
    const before = extent();
    known = extraLinks.size;
    if (expand) yield* clickWhileLinksGrow(expand);
    yield* scrollEverything();
    if (extent() === before) return false;
    idle = extraLinks.size > known ? 0 : idle + 1;
  }
  return extraLinks.size > known;
}

// The parameters by which this document's route points at its own headings: `#/guide?id=setup`.
function anchorParameters() {
  const routeOf = (url) => url.hash.split("?")[0].replace(/^#!?\/?/, "");
  const names = new Set();
  for (const link of document.querySelectorAll("a[href*='#'][href*='?']")) {
    const url = URL.parse(link.href);
    if (url?.pathname !== location.pathname || routeOf(url) !== routeOf(location)) continue;
    for (const [name, value] of new URLSearchParams(url.hash.split("?")[1])) {
      if (!/^\d*$/.test(value) && document.getElementById(value)?.closest("h1, h2, h3, h4, h5, h6")) names.add(name);
    }
  }
  return [...names].slice(0, 5);
}

function markupWithAllLinks(limit) {
  gatherLinks(document, true);
  const opened = popups.filter(Boolean).map((href) => Object.assign(document.createElement("a"), { href }).outerHTML);
  const extra = [...extraLinks.values(), ...opened].join(""); // in a nav, which is no part of the text
  return ((document.documentElement?.outerHTML ?? "") + (extra && `<nav>${extra}</nav>`)).slice(0, limit).toWellFormed();
}

// The page's markup, or a request to be asked again. Only with `step` is the page touched.
async function readMarkup({ limit, expand, rounds, step, stop }) {
  if (step) {
    restedAt = native.now();
    const { done, value } = await (revealing ??= reveal(expand, rounds)).next();
    if (!done) return { revealing: true };
    revealingWasCut ||= value;
  } else if (!stop) {
    gatherLinks(document, true);
    const mayShowMore = expand || watched.size || allTracks().length || (isDeadEnd() && lateTimers().length);
    if (mayShowMore) return { revealing: true };
  }
  return {
    url: location.href,
    html: markupWithAllLinks(limit),
    cut: Boolean(stop || revealingWasCut),
    anchors: anchorParameters(),
    password: showsPassword(),
  };
}
