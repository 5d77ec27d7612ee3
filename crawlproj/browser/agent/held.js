// What the crawler denies a page must not look like a failure, or its error would be our doing.

// A write that is held back gets this answer, which the page never hears of: to the page, the
// request is still on its way.
const HELD = "Held back";

wrap(window, "fetch", async (call, args) => {
  const response = await call(...args);
  return response.statusText === HELD ? new Promise(() => {}) : response;
});

window.XMLHttpRequest = new Proxy(XMLHttpRequest, {
  construct(...args) {
    const request = Reflect.construct(...args);
    const withhold = (event) => {
      if (request.statusText !== HELD) return;
      event.stopImmediatePropagation();
      xhrEnds.get(request)?.();
    };
    for (const type of ["readystatechange", "progress", "load", "loadend"]) request.addEventListener(type, withhold);
    return request;
  },
});

// These need a user's gesture or permission.
for (const [owner, name, result] of [
  [window.Clipboard?.prototype, "write"],
  [window.Clipboard?.prototype, "writeText"],
  [window.Clipboard?.prototype, "read", []],
  [window.Clipboard?.prototype, "readText", ""],
  [Element.prototype, "requestFullscreen"],
  [Element.prototype, "requestPointerLock"],
  [Document.prototype, "exitFullscreen"],
  [Navigator.prototype, "share"],
]) {
  wrap(owner, name, async () => result);
}
for (const name of ["showOpenFilePicker", "showSaveFilePicker", "showDirectoryPicker"]) {
  wrap(window, name, () => new Promise(() => {}));
}
wrap(HTMLInputElement.prototype, "showPicker", () => {});
