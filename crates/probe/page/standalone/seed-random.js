// Gives two versions of a page the same random numbers, so that what they draw from them can be compared.
(/** @type {number} */ seed) => {
  let state = seed;
  Math.random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    const mixed = Math.imul(state ^ (state >>> 15), 2246822519);
    return ((mixed ^ (mixed >>> 13)) >>> 0) / 2 ** 32;
  };
};
