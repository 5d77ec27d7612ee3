// Gathers the links that a page's own markup does not show.

const MAX_SCROLLS = 12;
const MAX_EXTRA_LINKS = 100000;
const watched = new Set(); // elements that the page wants to hear about when they come into view
const extraLinks = new Map();
let scrolls = 0;
let lastExtent = "";

wrap(IntersectionObserver.prototype, "observe", (call, [element]) => {
  if (element?.localName !== "img") watched.add(element);
  return call(element);
});

function gatherLinks(root, inMarkup) {
  for (const element of root.querySelectorAll("*")) {
    if (!inMarkup && element.matches("a[href], area[href]") && extraLinks.size < MAX_EXTRA_LINKS) {
      const copy = document.createElement("a");
      for (const name of ["rel", "data-method", "data-turbo-method"]) {
        if (element.hasAttribute(name)) copy.setAttribute(name, element.getAttribute(name));
      }
      copy.setAttribute("href", element.href.baseVal ?? element.href);
      copy.textContent = element.textContent.slice(0, 400);
      extraLinks.set(copy.getAttribute("href"), copy.outerHTML);
    }
    if (element.shadowRoot) gatherLinks(element.shadowRoot, false);
    if (element.contentDocument) gatherLinks(element.contentDocument, false);
  }
}

const nextFrame = () =>
  new Promise((resolve) => {
    requestAnimationFrame(() => native.setTimeout(resolve, 0));
    native.setTimeout(resolve, 200);
  });

function scrollables() {
  const page = document.scrollingElement;
  const boxes = [...scrollTargets].filter((t) => t instanceof Element && t.scrollHeight > t.clientHeight);
  const pageListens = window.onscroll || document.onscroll || scrollTargets.has(window) || scrollTargets.has(document);
  if (pageListens && page?.scrollHeight > innerHeight) boxes.push(page);
  return boxes;
}

// Scrolls once more, unless the last time brought nothing.
async function scrollOn() {
  const boxes = scrollables();
  gatherLinks(document, false); // a long list may drop rows as they scroll away
  const extent = `${extraLinks.size} ${boxes.map((box) => box.scrollHeight)} ${watched.size}`;
  if (extent === lastExtent || scrolls++ >= MAX_SCROLLS) return false;
  lastExtent = extent;
  await nextFrame();
  for (const element of [...watched].slice(-20)) {
    const { top, bottom } = element.getBoundingClientRect();
    if (element.isConnected && (top >= innerHeight || bottom < 0)) {
      element.scrollIntoView({ behavior: "instant" });
      await nextFrame();
    }
  }
  for (const box of boxes) box.scrollTo({ top: box.scrollHeight, behavior: "instant" });
  await nextFrame();
  return true;
}

function markupWithAllLinks(limit) {
  gatherLinks(document, true);
  const opened = popups.filter(Boolean).map((href) => Object.assign(document.createElement("a"), { href }).outerHTML);
  const extra = [...extraLinks.values(), ...opened].join("");
  return ((document.documentElement?.outerHTML ?? "") + extra).slice(0, limit).toWellFormed();
}
