// Closes the ways out of a page that are not requests. Requests are gated outside the browser.

for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) {
  delete window[name];
}

const popups = [];
window.open = (url) => {
  const href = URL.parse(url ?? "", document.baseURI)?.href;
  popups.push(href);
  if (!EXPLORES) return null;
  // After an event the tab goes there itself, as for a link with a target, and the page sees no blocked popup.
  if (lastEvent && url && href?.startsWith("http")) location.assign(href);
  return { closed: false, location: {}, document: new Document(), focus() {}, close() {}, postMessage() {} };
};
window.print = window.close = () => {};

// What a page sends as it is left would arrive once the next one has begun, and pass as its own.
for (const type of ["beforeunload", "pagehide", "unload", "visibilitychange"]) {
  addEventListener(type, (event) => event.stopImmediatePropagation(), true);
}
