// The toolbars that frameworks add in development. They are no part of the app.

import { rememberingForNow } from "./remembering.js";

export const DEV_TOOLS = `nextjs-portal, astro-dev-toolbar, .TanStackRouterDevtools, .tsqd-parent-container,
  #__vue-devtools-container__, #djDebug, #flDebug, .phpdebugbar, .sf-toolbar`;

const allMatches = rememberingForNow((/** @type {string} */ css) => [...document.querySelectorAll(css)]);

/** @param {Element} element @returns {boolean} */
export function isInDevTools(element) {
  const tools = allMatches(DEV_TOOLS);
  // A toolbar often draws itself in a shadow root.
  const root = tools.length ? element.getRootNode() : null;
  return root instanceof ShadowRoot ? isInDevTools(root.host) : tools.some((tool) => tool.contains(element));
}
