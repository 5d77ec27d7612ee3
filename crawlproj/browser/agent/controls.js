// Gives each candidate an identity that holds across states. A `control` is fired once. A `family`
// is the controls that probably do the same: the rows of a list, or one button in many settings.

const LONG_LIST = 12; // fewer like siblings are more likely a menu, whose entries all differ
const LONGEST_TOOLBAR = 40;
const ROW = "tr, [role=row], [role=gridcell], [role=option]";
const NEARBY_LINES = 3;

// The URL that a link loads. One that stays on its page is a button by another name.
function destinationOf(element) {
  const url = element.matches("a[href], area[href]") && URL.parse(element.href);
  if (!url || !url.protocol.startsWith("http")) return null;
  const staysHere = /^(?:#|$)/.test(element.getAttribute("href")) || (url.hash && url.href.split("#")[0] === location.href.split("#")[0]);
  return staysHere && !routeIn(url) ? null : url;
}

// A link is known by what it changes: a filter is the same one whichever others are set, and so is
// a link that carries the way back to this page.
function identifyLink(url) {
  const page = url.host + url.pathname + routeIn(url);
  const queryOf = (each) => new URLSearchParams(routeIn(each) ? each.hash.split("?")[1] : each.search);
  const present = queryOf(location);
  const isWayBack = (value) => value.length > 1 && [location.search.slice(1), location.pathname + location.search, location.href].includes(value);
  const changed = [...queryOf(url)].filter(([name, value]) => !present.has(name, value) && !isWayBack(value));
  return {
    kind: `${patternOf(page)}?${changed.map(([name]) => name)}`,
    instance: denoised(`${page}?${new URLSearchParams(changed)}`.replace(TOKEN_PARAMETER, "$1")),
  };
}

// Notes on each node its first heading and its first lines of text that belong to no control.
function readSurroundings(node, controls) {
  node.prose = [];
  node.heading = node.element?.matches(HEADING) ? undated(labelOf(node.element)) : "";
  node.isFrame = node.element?.matches(FRAME);
  node.counts = new Map();
  let holdsControl = false;
  for (const child of node.children) {
    if (typeof child === "string") {
      if (node.element && node.prose.length < NEARBY_LINES) node.prose.push(child.slice(0, 100));
      continue;
    }
    holdsControl = readSurroundings(child, controls) || holdsControl;
    node.counts.set(child.tag, (node.counts.get(child.tag) ?? 0) + 1);
    if (child.isFrame) continue;
    node.heading ||= child.heading;
    node.prose.push(...child.prose.slice(0, NEARBY_LINES - node.prose.length));
  }
  if (controls.has(node) && !holdsControl) node.prose = [];
  return holdsControl || controls.has(node);
}

// A control in the page's frame is the same on every screen; any other belongs to what is near it.
function settingOf(node) {
  let [heading, prose, path, isInLongList, depth, isFramed] = ["", "", node.tag, false, 0, false];
  for (let inner = node, outer = node.parent; outer; inner = outer, outer = outer.parent) {
    path = `${outer.tag}>${path}`;
    isInLongList ||= depth++ < 4 && outer.counts?.get(inner.tag) > LONG_LIST && isLikeSiblings(inner, outer) && !isInToolbar(inner, outer);
    isFramed ||= outer.isFrame;
    heading ||= outer.heading ?? "";
    prose ||= undated(outer.prose?.join("\n") ?? "");
  }
  return { path, isInLongList, context: isFramed ? "" : `${heading}\n${prose}` };
}

// Bare buttons side by side do what their words say. Those with only a number are a calendar's or a pager's.
function isInToolbar(node, parent) {
  return node.element?.matches("button") && parent.counts.get(node.tag) <= LONGEST_TOOLBAR && /\p{L}/u.test(labelOf(node.element));
}

function isLikeSiblings(node, parent) {
  const outline = (each) => `${each.tag} ${each.element?.classList[0]} ${each.children?.map((child) => child.tag)}`;
  parent.outlines ??= Map.groupBy(parent.children, outline);
  return parent.outlines.get(outline(node))?.length > LONG_LIST;
}

// What tells a control without words from its neighbours.
function looksOf(element) {
  const icon = element.querySelector("path, use, img, i, span");
  const drawing = ["d", "href", "src", "class"].map((name) => icon?.getAttribute(name)?.slice(0, 60));
  return `${element.classList[0]} ${element.type} ${drawing}`;
}

function identify(candidate, screenName, labelsByKind, echoes) {
  const { node, target, event, option } = candidate;
  if (!target) {
    const kind = event === "wait" ? `wait ${heldTimers().at(-1)?.signature}` : candidate.key;
    return { kind, instance: screenName, label: candidate.value ?? "", isRow: false, tier: TIERS.unlikely };
  }
  const label = option === undefined ? labelOf(target) : tidy(target.options[option].text);
  const url = event === "click" ? destinationOf(target) : null;
  const { path, isInLongList, context } = settingOf(node);
  const isListed = isInLongList && !isInMenu(target);
  const tier = echoes.has(candidate) && !url ? TIERS.unlikely : tierOf(candidate, url);
  const facts = { label, tier, isLink: Boolean(url), isRow: true, path };
  if (url) {
    const { kind, instance } = identifyLink(url);
    if (url.host !== location.host) return { ...facts, kind: url.host, instance };
    if (isListed) return { ...facts, kind: `links ${patternOf(location.pathname)} ${path}`, instance };
    return { ...facts, kind, instance, isRow: Boolean(target.closest(ROW)) };
  }
  const isJump = target.hash && !target.matches("[role], [data-toggle], [data-bs-toggle]") && jumpsDown(target);
  // Component libraries listen for these on every button and field.
  if (event === "focus" || (event !== "click" && event !== "submit" && target.matches(CLICKABLE) && !target.matches(ITEM))) {
    return { ...facts, kind: `${event} ${target.classList[0]} ${target.type} ${target.readOnly}`, instance: label, tier: TIERS.unlikely };
  }
  const isAlike = (event === "hover" && !candidate.opensMenu) || (ON_ITEMS.includes(event) && target.matches(ITEM));
  if (option !== undefined) return { ...facts, kind: `select ${path} ${labelOf(target)}`, instance: label };
  if (isListed || isJump || isAlike || target.closest(ROW)) {
    // Each column of a table, and each button of a row, is a family of its own.
    const column = /^\d+$/.test(label) ? "" : target.closest("td")?.cellIndex; // not a calendar's days
    return { ...facts, kind: `${event} ${path} ${column} ${looksOf(target)}`, instance: `${label} ${isAlike ? "" : context}` };
  }
  // "Inbox 3" becomes "Inbox 4" and is the same button, but "Step 1" beside "Step 2" is another.
  const kind = `${event} ${path} ${label ? unnumbered(label) : looksOf(target)}`;
  const labels = labelsByKind.get(kind) ?? labelsByKind.set(kind, []).get(kind);
  if (!labels.includes(label)) labels.push(label);
  return { ...facts, kind: `${kind} ${labels.indexOf(label)}`, instance: context, isRow: false };
}

// A link to a place further on in the page, as in a table of contents.
function jumpsDown(link) {
  const place = link.ownerDocument.getElementById(link.hash.slice(1));
  return Boolean(place && isShown(place));
}

function controlsOf(tree, candidates, screenName) {
  readSurroundings(tree, new Set(candidates.map(({ node }) => node)));
  const labelsByKind = new Map();
  const twins = new Map();
  const echoes = echoesAmong(candidates);
  return candidates.map((candidate) => {
    const { kind, instance, label, isRow, isLink, tier, path } = identify(candidate, screenName, labelsByKind, echoes);
    const name = isLink ? instance : `${kind}\n${instance}`;
    twins.set(name, isLink ? 0 : (twins.get(name) ?? -1) + 1);
    const ids = [`${name}\n${twins.get(name)}`, kind, `${candidate.event} ${path} ${candidate.target?.classList[0]}`].map(digest);
    return [candidate.key, ...ids, tier, isRow, label.slice(0, 80).toWellFormed()];
  });
}
