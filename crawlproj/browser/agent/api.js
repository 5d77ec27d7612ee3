// What the crawler calls. Each call takes and returns plain data.

const calls = {
  markup: (options) => readMarkup(options),
};

const agent = {
  isBusy,
  changeStamp,
  reactionsOf,
  rootReactions: () => rootReactions(),

  // Does `options.act` if given, waits for the page to rest, and then answers `name`.
  async call(name, options) {
    endless = new Set([...endless, ...options.endless]);
    isSkipAllowed = !awaitsMoreThanTimers();
    if (options.settings) calls.configure(options.settings);
    if (options.act && !(await calls.act({ ...options, steps: options.act }))) return JSON.stringify({ missing: true });
    if (!options.hurry && !(await rest(SHORT_MS))) return JSON.stringify({ busy: true });
    return JSON.stringify({ ...(await calls[name](options)), endless: [...newlyEndless] });
  },

  // Stops the page before it is left, so that it stores nothing more.
  freeze() {
    frozen = true;
    sessionStorage.clear();
  },
};
Object.defineProperty(window, "__crawlproj", { value: Object.freeze(agent) });
