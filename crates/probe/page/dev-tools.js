// The toolbars that frameworks add in development. They are no part of the app.

import { rememberingForNow } from "./remembering.js";

export const DEV_TOOLS = `nextjs-portal, astro-dev-toolbar, .TanStackRouterDevtools, .tsqd-parent-container,
  #__vue-devtools-container__, #djDebug, #flDebug, .phpdebugbar, .sf-toolbar`;

const toolsIn = rememberingForNow((/** @type {ParentNode} */ root) => [...root.querySelectorAll(DEV_TOOLS)]);

/** @param {Element} element @returns {boolean} */
export function isInDevTools(element) {
  const root = /** @type {ParentNode} */ (element.getRootNode());
  // A toolbar often draws itself in a shadow root, and an app that lives in one mounts its toolbar there.
  return (
    toolsIn(root).some((tool) => tool.contains(element)) || (root instanceof ShadowRoot && isInDevTools(root.host))
  );
}
