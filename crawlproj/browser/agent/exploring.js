// The calls of the `states` spider, and of the tests that it exports.

const MAX_STEPS = 50;
const LONG_SCRIPT = 10000;

let current = null; // the last screen: {tree, description, changes, candidates}
let revision = 0; // grows with each different screen
let lastEvent = null; // {toggler, description, revision, mutations, timersHeld, undo}
let avoided = null;

async function readScreen(alwaysCompare) {
  const ticking = tickingTimers().length > 0;
  holdingTicks = true;
  try {
    if (ticking) await tick({ polls: false }); // a page may draw only on its ticks
    if (current?.changes === changeStamp() && !alwaysCompare) return;
    let tree = screenTree();
    if (ticking) {
      const before = tree;
      await tick({ polls: true });
      maskTicking(before, (tree = screenTree()));
    }
    const description = describe(tree);
    if (description.identity !== current?.description.identity) revision++;
    current = { tree, description, changes: changeStamp(), candidates: null };
  } finally {
    holdingTicks = false;
  }
}

const candidatesNow = () => (current.candidates ??= candidatesOf(current.tree, avoided));
const clean = (text, limit) => String(text).slice(0, limit).toWellFormed();
const version = () => `${documentId} ${revision}`;

// The items of `after` that `before` does not have as often.
function added(before, after) {
  const counts = new Map();
  for (const item of before) counts.set(item, (counts.get(item) ?? 0) + 1);
  return after.filter((item) => !(counts.get(item) > 0 && counts.set(item, counts.get(item) - 1)));
}

// What an event has brought, so that two events can be told to have done the same.
function effectOf(before, after) {
  const lines = added(before?.lines ?? [], after.lines);
  const marks = added(before?.marks ?? [], after.marks);
  const summary = (items) => digest([...new Set(items)].sort().join("\n"));
  const outlines = marks.map((mark) => mark.match(/^<\S+/)[0]);
  return {
    lines: lines.length,
    firstLine: clean(lines.find((line) => !before?.lines.includes(line)) ?? "", 200),
    replaces: !before || (lines.length > 0 && added(after.lines, before.lines).length > 0),
    shape: summary(outlines),
    content: summary([...outlines, ...lines.map(unnumbered)]),
  };
}

// The elements of stored steps, or null if one is not there.
function resolveSteps(steps) {
  const found = steps.map((step) => ({ ...step, element: step.selector ? locate(step, current.description.elements) : null }));
  return found.every(({ selector, element }) => !selector || element?.isConnected) ? found : null;
}

async function resolveFresh(steps) {
  if (!current) return null;
  if (current.changes !== changeStamp()) await readScreen();
  return resolveSteps(steps);
}

// Where a real pointer reaches an element, in the top window's coordinates.
function pointAt({ element, action }) {
  element.scrollIntoViewIfNeeded?.();
  const box = element.getBoundingClientRect();
  const point = { x: box.x + box.width / 2, y: box.y + box.height / 2 };
  const hit = element.getRootNode().elementFromPoint(point.x, point.y);
  // A real click on a container would land on a control inside it, perhaps on one to avoid.
  const inner = action !== "hover" && hit?.closest(`a, input, select, label, ${CLICKABLE}`);
  if (!element.contains(hit) || (avoided && hit.closest(avoided)) || (inner && !inner.contains(element))) return null;
  for (let frame = element.ownerDocument.defaultView.frameElement; frame; frame = frame.ownerDocument.defaultView.frameElement) {
    point.x += frame.getBoundingClientRect().x + frame.clientLeft;
    point.y += frame.getBoundingClientRect().y + frame.clientTop;
  }
  return point;
}

// A test compares this with a stored text, whose masks stand for anything.
function unmaskedText() {
  masksNoise = false;
  try {
    return describe(screenTree()).lines.join("\n");
  } finally {
    masksNoise = true;
  }
}

// An application in one file would otherwise be sent and stored again with each of its states.
function withoutLongScripts(html) {
  const long = [...document.scripts].map((script) => script.text).filter((text) => text.length > LONG_SCRIPT);
  return long.reduce((rest, text) => rest.replace(text, ""), html);
}

// What to click to take a click back: the same element, or the tab that was selected before.
function togglerOf(element) {
  const tabs = element?.matches("[role=tab]") ? element.closest("[role=tablist]") : null;
  return tabs?.querySelector("[role=tab][aria-selected=true]") ?? element;
}

function beginEvent(element) {
  changeStamp();
  lastEvent = { toggler: togglerOf(element), description: current.description, revision, mutations, timersHeld, undo: [] };
}

Object.assign(calls, {
  configure({ values, noise, avoid, ignore }) {
    userValues = values ?? {};
    noiseRules = noise.map((rule) => ({ ...rule, pattern: new RegExp(rule.pattern) }));
    [avoided, ignored] = [avoid, ignore];
  },

  // The steps of a candidate, as they are stored.
  async describe({ key }) {
    if (current && current.changes !== changeStamp()) await readScreen();
    const candidate = current && (pageCandidate(key) ?? candidatesNow().find((each) => each.key === key));
    if (!candidate) return { missing: true };
    const steps = stepsOf(candidate, avoided).slice(-MAX_STEPS).map(({ action, element, value }) => ({
      action,
      ...(element ? locatorOf(element, current.description.elements) : { selector: null }),
      value: value === undefined ? null : clean(value, 10000),
      ...(action === "select" && { option: tidy([...element.options].find((option) => option.value === value).text) }),
    }));
    const { selector, name } = steps.at(-1);
    const element = { selector: selector ?? "", tag: clean(candidate.target?.localName ?? "", 100), text: name ?? candidate.value ?? "" };
    return { event: candidate.event, element, steps };
  },

  async locate({ steps }) {
    const target = (await resolveFresh(steps))?.at(-1);
    if (!target) return { missing: true };
    return { label: target.element ? labelOf(target.element) : "" };
  },

  // Carries out stored steps. Only in the document that was read: a newer one's requests would
  // pass as its own.
  async act({ steps, password, known }) {
    const found = known?.startsWith(documentId) && (await resolveFresh(steps));
    if (!found) return false;
    beginEvent(found.at(-1).element);
    lastEvent.undo = await perform(found, password);
    return true;
  },

  acted: () => ({}),

  // Prepares for a step that the browser itself is to send.
  async aim({ steps, known }) {
    const [step] = (known?.startsWith(documentId) && (await resolveFresh(steps))) || [];
    const aim = step && (step.element ? pointAt(step) : keyEventOf(step.value));
    if (!aim) return { missing: true };
    beginEvent(step.element);
    lastEvent.undo = [restoreFocus.bind(null, focused())];
    return aim;
  },

  async screen({ known, limit, alwaysCompare, withText }) {
    const event = lastEvent;
    const wasIgnored = event?.mutations === mutations && event.timersHeld === timersHeld;
    await readScreen(alwaysCompare);
    const undo = event?.undo.splice(0) ?? [];
    if (undo.length && event.revision === revision) {
      // An event that changed nothing is in no route, so it must leave nothing behind.
      undo.forEach((step) => step());
      await rest(SHORT_MS);
      await readScreen(alwaysCompare);
    }
    const { description } = current;
    const answer = { url: location.href, version: version(), password: showsPassword(), loaded: document.readyState === "complete" };
    answer.isHovered = document.documentElement?.matches(":hover");
    if (withText) return { ...answer, text: clean(unmaskedText(), limit) };
    if (known === answer.version) return { ...answer, wasIgnored };
    const isStillThere = description.elements.includes(event?.toggler);
    return {
      ...answer,
      identity: clean(description.identity, limit),
      effect: effectOf(event?.description, description),
      setTimer: Boolean(event) && event.timersHeld !== timersHeld && heldTimers().length > 0,
      again: isStillThere ? candidatesNow().filter(({ target }) => target === event.toggler).map(({ key }) => key) : [],
    };
  },

  details({ limit }) {
    const { description, tree } = current;
    const place = placeOfScreen(description);
    const earlier = new Set(lastEvent?.description.elements);
    return {
      title: clean(document.title, 1000),
      html: clean(withoutLongScripts(markupWithAllLinks(Infinity)), limit),
      lines: description.lines.map((line) => line.toWellFormed()),
      place,
      candidates: controlsOf(tree, candidatesNow(), `${place.route} ${place.heading} ${place.overlay?.title}`),
      kept: candidatesNow().filter(({ target }) => !target || earlier.has(target)).map(({ key }) => key),
    };
  },

  // Each line of text with the kind of element that holds it, for finding what differs by load.
  texts: () => ({ lines: current.description.lines.map((line) => line.toWellFormed()), places: current.description.places.map(placeOf) }),
});
