// Math.random gives the same numbers at each load, so that a tip of the day or a shuffled list is
// the same state each time. Each place in the code has its own series, since a page's parts race.

const MOST_PLACED_DRAWS = 20000; // finding the place is too slow for an animation's numbers
const chances = new Map();
let draws = 0;

function callersPlace() {
  if (draws++ > MOST_PLACED_DRAWS) return "";
  const frames = String(new Error().stack).split("\n").filter((frame) => frame.includes("://"));
  return `${frames.slice(0, 2).map((frame) => frame.match(/\d+:\d+\)?$/))}`;
}

wrap(Math, "random", () => {
  const place = callersPlace();
  let chance = chances.get(place) ?? parseInt(digest(place), 36) | 0;
  const next = () => {
    chance = (chance + 0x9e3779b9) | 0;
    chances.set(place, chance);
    const mixed = Math.imul(chance ^ (chance >>> 16), 0x21f0aaad);
    return Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97) >>> 6;
  };
  return (next() * 2 ** 26 + next()) / 2 ** 52;
});
