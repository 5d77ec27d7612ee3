// Closes the ways out of a page that are not requests. Requests are gated outside the browser.

for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) {
  delete window[name];
}

const popups = [];
window.open = (url) => {
  popups.push(URL.parse(url ?? "", document.baseURI)?.href);
  return null;
};
window.print = window.close = () => {};

// What a page sends as it is left would arrive once the next one has begun, and pass as its own.
for (const type of ["beforeunload", "pagehide", "unload", "visibilitychange"]) {
  addEventListener(type, (event) => event.stopImmediatePropagation(), true);
}
