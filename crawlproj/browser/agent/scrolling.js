// Scrolls whatever a script watches, for the links that it then draws.
// Each generator yields where the page must come to rest, and is resumed once it has.

const DOWN = { side: "top", at: "scrollTop", size: "scrollHeight", view: "clientHeight", overflow: "overflowY" };
const ACROSS = { side: "left", at: "scrollLeft", size: "scrollWidth", view: "clientWidth", overflow: "overflowX" };
const NEAR_STEPS = 3; // this close to its end, a list that grows has loaded more
const watched = new Set(); // elements that the page wants to hear about when they come into view
const tracks = new Map([[DOWN, new WeakMap()], [ACROSS, new WeakMap()]]);
let restedAt = 0;

wrap(IntersectionObserver.prototype, "observe", (call, [element]) => {
  if (element?.localName !== "img") watched.add(element);
  return call(element);
});

const afterNextFrame = () =>
  new Promise((resolve) => {
    requestAnimationFrame(() => native.setTimeout(resolve, 0));
    native.setTimeout(resolve, 200);
  });

// A track is one direction in which a box scrolls. It `pays` once scrolling it has shown a link.
function trackOf(box, axis) {
  if (!tracks.get(axis).has(box)) {
    const { direction, flexDirection } = getComputedStyle(box);
    const isReversed = axis === DOWN ? flexDirection === "column-reverse" : direction === "rtl";
    tracks.get(axis).set(box, { box, axis, sign: isReversed ? -1 : 1, sweptTo: 0, pays: false });
  }
  return tracks.get(axis).get(box);
}

const sizeOf = ({ box, axis }) => box[axis.size];
const stepOf = ({ box, axis }) => Math.max(20, 0.9 * box[axis.view]);

// The tracks, the page's among them, whose scrolling a script would notice.
function watchedTracks(axis) {
  const overflows = (box) => box instanceof Element && box[axis.size] > box[axis.view];
  const scrolls = (box) => overflows(box) && /auto|scroll|hidden/.test(getComputedStyle(box)[axis.overflow]);
  const boxes = new Set([...scrollTargets].filter(scrolls));
  for (const element of watched) {
    let box = element.parentElement;
    while (box && !scrolls(box)) box = box.parentElement;
    if (box) boxes.add(box);
  }
  const pageListens = window.onscroll || document.onscroll || scrollTargets.has(window) || scrollTargets.has(document);
  if ((pageListens || watched.size) && overflows(document.scrollingElement)) boxes.add(document.scrollingElement);
  return [...boxes].map((box) => trackOf(box, axis));
}

const allTracks = () => [...watchedTracks(ACROSS), ...watchedTracks(DOWN)];

async function* scrollTrack(track, offset) {
  const { box, axis, sign } = track;
  if (Math.abs(sign * box[axis.at] - Math.min(offset, sizeOf(track) - box[axis.view])) < 1) return;
  const known = extraLinks.size;
  box.scrollTo({ [axis.side]: sign * offset, behavior: "instant" });
  // A list that measures its rows changes its size, and may draw more of them a frame later.
  for (let frames = 0, size = null; frames < 10 && size !== sizeOf(track); frames++) {
    size = sizeOf(track);
    await afterNextFrame();
    countLinks();
  }
  // Rows that came at once need no wait for the timer by which a list learns that scrolling ended.
  if (extraLinks.size > known && !work.size && native.now() < restedAt + SHORT_MS) return;
  yield;
  countLinks();
}

// Stepping costs a frame for each screenful, so two jumps first find out whether it would pay.
async function* probe(track) {
  const [known, end] = [countLinks(), sizeOf(track)];
  if (end - track.sweptTo > NEAR_STEPS * stepOf(track)) yield* scrollTrack(track, (track.sweptTo + end) / 2);
  yield* scrollTrack(track, end);
  track.pays = extraLinks.size > known;
}

// Steps up to `end`, and at each stop along the tracks `across`, which hold a grid's other columns.
async function* stepThrough(track, start, end, across = []) {
  const step = stepOf(track);
  for (let offset = start; offset < end; offset += step) {
    const size = sizeOf(track);
    yield* scrollTrack(track, offset);
    for (const other of across) yield* stepThrough(other, 0, sizeOf(other));
    if (offset + NEAR_STEPS * step < size) end += sizeOf(track) - size; // its size was an estimate
  }
  return end;
}

async function* sweep(track) {
  let end = sizeOf(track);
  if (!track.pays) yield* probe(track);
  if (track.pays && track.sweptTo < end) {
    const isInside = (other) => other.pays && track.box.contains(other.box);
    const across = track.axis === DOWN ? watchedTracks(ACROSS).filter(isInside) : [];
    // The last screenful is passed again, as it may have shown placeholders.
    const [start, estimate] = [Math.max(0, track.sweptTo - stepOf(track)), end];
    end = yield* stepThrough(track, start, estimate, across);
    // Rows that shrank as they were measured may have slipped past between two stops.
    if (end < estimate) end = yield* stepThrough(track, start, end, across);
  }
  track.sweptTo = end;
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

async function* scrollEverything() {
  if (watched.size) await afterNextFrame(); // observers learn what is in view before it moves
  yield* showWatched();
  for (const track of allTracks()) yield* sweep(track);
}
