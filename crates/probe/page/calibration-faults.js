// Known faults for calibrating a judge. Each is put into the page's text, and taken out again.

import { gatherText } from "./text.js";
/** @import { Run } from "./text.js" */

/** The texts that `listTexts` gave last. @type {Run[]} */
let listedTexts = [];
/** @type {(() => void)[]} */
let undoFaults = [];

export function listTexts() {
  listedTexts = document.documentElement ? gatherText(document.documentElement, { generated: true }).runs : [];
  return listedTexts.map(({ node, text }) => ({
    text,
    breakable: node instanceof Text && !(node.parentElement instanceof SVGElement),
  }));
}

/** @param {string} text @param {string} css */
function styledSpan(text, css) {
  const span = document.createElement("span");
  span.style.cssText = `all: unset; ${css}`;
  span.textContent = text;
  return span;
}

/** @param {string} fault @param {string} text */
function brokenText(fault, text) {
  if (fault === "hide") return styledSpan(text, "visibility: hidden");
  if (fault === "wrong-number") return styledSpan(text, "");
  const box = "display: inline-block; position: relative; white-space: pre-wrap;";
  if (fault === "cut-off") return styledSpan(text, `${box} clip-path: inset(0 50% 48% 0)`);
  const span = styledSpan(text, box);
  const cover = "Lorem WMQ 808 ipsum ".repeat(text.length / 10 + 1);
  for (const shift of ["-0.15em", "0.2em"]) {
    const css = `position: absolute; inset: 0; overflow: hidden; word-break: break-all; font-weight: bold;`;
    span.append(styledSpan(cover, `${css} translate: ${shift} ${shift}`));
  }
  return span;
}

/** @param {{fault: string, texts: [number, string][]}} plant */
export function plantFault({ fault, texts }) {
  for (const [place, text] of texts) {
    const node = listedTexts[place]?.node;
    if (!(node instanceof Text)) continue;
    const broken = brokenText(fault, text);
    // The very same node is put back, since a framework holds on to it.
    node.replaceWith(broken);
    undoFaults.push(() => broken.replaceWith(node));
  }
}

export function liftFault() {
  undoFaults.forEach((undo) => undo());
  undoFaults = [];
}
