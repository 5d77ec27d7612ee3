// What the crawler calls. Each call takes and returns plain data.

let current = null; // the last screen: {tree, description, changes, candidates}
let undoFields = [];
let comparisons = 0;
let revision = 0; // grows with each different screen

async function readScreen({ alwaysCompare }) {
  const ticking = tickingTimers().length > 0;
  holdingTicks = true;
  try {
    if (ticking) await tick({ polls: false }); // a page may draw only on its ticks
    if (current?.changes === changeStamp() && !alwaysCompare) return false;
    comparisons++;
    let tree = screenTree();
    if (ticking) {
      const before = tree;
      await tick({ polls: true });
      maskTicking(before, (tree = screenTree()));
    }
    const description = describe(tree);
    const changed = description.identity !== current?.description.identity;
    if (changed) revision++;
    current = { tree, description, changes: changeStamp(), candidates: null };
    return changed;
  } finally {
    holdingTicks = false;
  }
}

const candidatesNow = (avoid) => (current.candidates ??= candidatesOf(current.tree, avoid));
const clean = (text, limit) => String(text).slice(0, limit).toWellFormed();

function describeCandidate(candidate, avoid) {
  const { target, key, event } = candidate;
  const link = target.closest("a[href]");
  return {
    key,
    event,
    element: { selector: clean(selectorOf(target), 1000), tag: clean(target.localName, 100), text: clean(labelOf(target), 200) },
    href: typeof link?.href === "string" ? clean(link.href, 4000) : null,
    steps: stepsOf(candidate, avoid).slice(-50).map(({ action, element, value }) => ({
      action,
      selector: clean(selectorOf(element), 1000),
      // The user's own password is never stored.
      value: value === undefined ? null : element.type === "password" && action === "fill" ? SAMPLES.password : clean(value, 1000),
    })),
  };
}

const calls = {
  markup: (options) => readMarkup(options),

  async screen(options) {
    if (await readScreen(options)) undoFields = [];
    else if (undoFields.length) {
      // Fields are no part of a screen, so an event that changed nothing must leave them as they were.
      undoFields.splice(0).forEach((undo) => undo());
      await rest(SHORT_MS);
      await readScreen(options);
    }
    const version = `${documentId} ${revision}`;
    const identity = options.known === version ? null : current.description.identity.slice(0, options.limit).toWellFormed();
    return { url: location.href, version, identity, comparisons, password: showsPassword() };
  },

  async details({ avoid, limit }) {
    const { shape, size, lines, places } = current.description;
    return {
      title: clean(document.title, 1000),
      html: markupWithAllLinks(limit),
      lines: lines.map((line) => line.toWellFormed()),
      places: places.map(placeOf),
      shape,
      size,
      candidates: candidatesNow(avoid).map((candidate) => describeCandidate(candidate, avoid)),
    };
  },
};

const showsPassword = () => [...document.querySelectorAll("input[type=password]")].some(isShown);

const agent = {
  isBusy,
  changeStamp,
  reactionsOf,
  rootReactions,

  // Does `options.act` if given, waits for the page to rest, and then answers `name`.
  async call(name, options) {
    endless = new Set([...endless, ...options.endless]);
    if (options.values) userValues = options.values;
    if (options.noise) noiseRules = options.noise.map((rule) => ({ ...rule, pattern: new RegExp(rule.pattern) }));
    if (options.act) {
      if (!current) return JSON.stringify({ missing: true });
      const find = () => candidatesNow(options.avoid).find(({ key }) => key === options.act);
      if (!find()?.target.isConnected) await readScreen({ alwaysCompare: true });
      if (!find()) return JSON.stringify({ missing: true });
      undoFields = await perform(stepsOf(find(), options.avoid));
    }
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
