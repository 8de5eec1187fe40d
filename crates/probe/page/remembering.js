// Work that is done only once.

import { native } from "./native.js";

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

/**
 * `work`, done once for each key until the running script ends and the page may change. It is for a search of the whole
 * page that each of its elements asks for.
 * @template K, V @param {(key: K) => V} work @returns {(key: K) => V}
 */
export function rememberingForNow(work) {
  /** @type {((key: K) => V) | null} */
  let remembered = null;
  return (key) => {
    if (!remembered) native.queueMicrotask(() => (remembered = null));
    return (remembered ??= remembering(work))(key);
  };
}
