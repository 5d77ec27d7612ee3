// Gathers the links that a page's own markup does not show, by scrolling and by clicking `expand`.

const MAX_ROUNDS = 12; // of scrolling to an end that then moves away
const MAX_IDLE_CLICKS = 50;
const MAX_EXTRA_LINKS = 100000;
const watched = new Set(); // elements that the page wants to hear about when they come into view
const extraLinks = new Map();
const sweptTo = new WeakMap(); // how far down each box has been stepped through
const idleControls = new WeakSet();
let idleClicks = 0;
let restedAt = 0;
let revealing = null;
let revealingWasCut = false;

wrap(IntersectionObserver.prototype, "observe", (call, [element]) => {
  if (element?.localName !== "img") watched.add(element);
  return call(element);
});

function gatherLinks(root, inMarkup) {
  for (const element of root.querySelectorAll("*")) {
    if (!inMarkup && element.matches("a[href], area[href]")) keepLink(element);
    if (element.onscroll) scrollTargets.add(element);
    if (element.shadowRoot) gatherLinks(element.shadowRoot, false);
    if (element.contentDocument) gatherLinks(element.contentDocument, false);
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

const afterNextFrame = () =>
  new Promise((resolve) => {
    requestAnimationFrame(() => native.setTimeout(resolve, 0));
    native.setTimeout(resolve, 200);
  });

// The boxes, the page among them, whose scrolling a script would notice.
function watchedScrollers() {
  const overflows = (box) => box instanceof Element && box.scrollHeight > box.clientHeight;
  const scrolls = (box) => overflows(box) && /auto|scroll|hidden/.test(getComputedStyle(box).overflowY);
  const boxes = new Set([...scrollTargets].filter(scrolls));
  for (const element of watched) {
    let box = element.parentElement;
    while (box && !scrolls(box)) box = box.parentElement;
    if (box) boxes.add(box);
  }
  const pageListens = window.onscroll || document.onscroll || scrollTargets.has(window) || scrollTargets.has(document);
  if ((pageListens || watched.size) && overflows(document.scrollingElement)) boxes.add(document.scrollingElement);
  return [...boxes];
}

// Each of these generators yields where the page must come to rest, and is resumed once it has.

async function* scrollBox(box, top) {
  if (Math.abs(box.scrollTop - Math.min(top, box.scrollHeight - box.clientHeight)) < 1) return;
  const known = extraLinks.size;
  box.scrollTo({ top, behavior: "instant" });
  await afterNextFrame();
  // Rows that came at once need no wait for the timer by which a list learns that scrolling ended.
  if (countLinks() > known && !work.size && native.now() < restedAt + SHORT_MS) return;
  yield;
  countLinks();
}

// Stepping costs a frame for each screenful, so two jumps first find out whether it would pay.
async function* sweep(box) {
  const [known, start, end] = [countLinks(), sweptTo.get(box) ?? 0, box.scrollHeight];
  const step = Math.max(20, 0.9 * box.clientHeight);
  if (end - start > 3 * step) yield* scrollBox(box, (start + end) / 2);
  yield* scrollBox(box, end);
  if (extraLinks.size > known) {
    for (let top = start; top < end; top += step) yield* scrollBox(box, top);
  }
  sweptTo.set(box, end);
}

async function* showWatched() {
  for (const element of [...watched].slice(-20)) {
    const { top, bottom } = element.getBoundingClientRect();
    if (element.isConnected && (top >= innerHeight || bottom < 0)) {
      element.scrollIntoView({ behavior: "instant" });
      await afterNextFrame();
      countLinks();
    }
  }
  if (watched.size) yield;
}

async function* clickWhileLinksGrow(selector) {
  const isReady = (control) => !idleControls.has(control) && !control.disabled && isShown(control);
  while (idleClicks < MAX_IDLE_CLICKS) {
    const control = [...document.querySelectorAll(selector)].find(isReady);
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

// Returns whether the page was still giving links when the rounds were used up.
async function* reveal(expand) {
  const extent = () => `${countLinks()} ${watchedScrollers().map((box) => box.scrollHeight)} ${watched.size}`;
  let known;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const before = extent();
    known = extraLinks.size;
    if (expand) yield* clickWhileLinksGrow(expand);
    if (watched.size) await afterNextFrame(); // observers learn what is in view before it moves
    yield* showWatched();
    for (const box of watchedScrollers()) yield* sweep(box);
    if (extent() === before) return false;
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
async function readMarkup({ limit, expand, step, stop }) {
  if (step) {
    restedAt = native.now();
    const { done, value } = await (revealing ??= reveal(expand)).next();
    if (!done) return { revealing: true };
    revealingWasCut ||= value;
  } else if (!stop) {
    gatherLinks(document, true);
    if (expand || watched.size || watchedScrollers().length) return { revealing: true };
  }
  return {
    url: location.href,
    html: markupWithAllLinks(limit),
    cut: Boolean(stop || revealingWasCut),
    anchors: anchorParameters(),
    password: showsPassword(),
  };
}
