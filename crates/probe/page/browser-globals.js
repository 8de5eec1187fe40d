// A page's own `const URL` would hide the browser's from our scripts. The bundler has each of these names mean the
// property of `window`, as it was before the page's code ran.

export const { URL, Request, Response, Event, Set, Map, WeakMap } = window;
export const { Text, Element, NodeFilter, Range, CSS, Highlight, getComputedStyle } = window;
