// Math.random gives the same numbers at each load, so that a tip of the day or a shuffled list is
// the same state each time.

let chance = 0x2545f491;
wrap(Math, "random", () => {
  const next = () => {
    chance = (chance + 0x9e3779b9) | 0;
    const mixed = Math.imul(chance ^ (chance >>> 16), 0x21f0aaad);
    return Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97) >>> 6;
  };
  return (next() * 2 ** 26 + next()) / 2 ** 52;
});
