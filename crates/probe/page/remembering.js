// Work that is done only once.

/** `work`, done once for each key. @template K, V @param {(key: K) => V} work @returns {(key: K) => V} */
export function remembering(work) {
  /** @type {Map<K, V>} */
  const known = new Map();
  return (key) => {
    if (!known.has(key)) known.set(key, work(key));
    return /** @type {V} */ (known.get(key));
  };
}

/** `work`, done when it is first needed. @template V @param {() => V} work @returns {() => V} */
export function once(work) {
  const remembered = remembering(work);
  return () => remembered(null);
}
