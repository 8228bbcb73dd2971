// @ts-check
/// <reference lib="dom" />
// What every part of the page builds with. Text only ever enters the page as text nodes.
import { ago, grouped } from "../../reports/units.js";

/** @typedef {Node | string | number | false | null | undefined} Child */

const NOTICE_LASTS = 3000;

/** @type {(id: string) => HTMLElement} */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * An element, from its tag and classes such as `span.quiet`.
 * @type {(selector: string, ...children: Child[]) => HTMLElement}
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children) {
    if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/**
 * Lets `show` know `element` again wherever it moves in its list.
 * @type {(key: string, element: HTMLElement) => HTMLElement}
 */
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

/**
 * Gives `target` these children. It changes the nodes that it has, so they keep their focus and selection.
 * @type {(target: Element, ...children: Child[]) => void}
 */
export function show(target, ...children) {
  const focused = document.activeElement;
  copyChildren(target, h("div", ...children));
  // A node that moves loses the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

/** @type {(node: Node) => string} */
const keyOf = (node) => `${node.nodeName} ${node instanceof HTMLElement ? node.dataset.key : ""}`;

/** @type {(target: Node, source: Node) => void} */
function copyChildren(target, source) {
  const spare = Map.groupBy(target.childNodes, keyOf);
  const nodes = [...source.childNodes].map((wanted) => {
    const old = spare.get(keyOf(wanted))?.shift();
    if (old && !old.isEqualNode(wanted)) copyNode(old, wanted);
    return old ?? wanted;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  nodes.forEach((node, i) => {
    if (target.childNodes[i] !== node) target.insertBefore(node, target.childNodes[i] ?? null);
  });
}

/** @type {(target: Node, source: Node) => void} */
function copyNode(target, source) {
  if (!(target instanceof HTMLElement && source instanceof HTMLElement)) {
    target.nodeValue = source.nodeValue;
    return;
  }
  // What the reader has opened stays open.
  if (target.hasAttribute("open")) source.toggleAttribute("open", true);
  for (const name of target.getAttributeNames()) if (!source.hasAttribute(name)) target.removeAttribute(name);
  for (const { name, value } of source.attributes) {
    // The page's policy refuses a style that is set as an attribute.
    if (name === "style") target.style.cssText = value;
    else target.setAttribute(name, value);
  }
  copyChildren(target, source);
}

/** The server's time at its last answer. Ages count from it, since the browser's clock may differ. */
let now = Date.now();

/** @type {(time: number) => HTMLElement} */
export const age = (time) =>
  Object.assign(h("time", ago(time, now)), {
    dateTime: new Date(time).toISOString(),
    title: new Date(time).toLocaleString(),
  });

/** @type {(time: number) => void} */
export function setNow(time) {
  now = time;
  for (const element of document.querySelectorAll("time")) {
    const text = ago(Date.parse(element.dateTime), now);
    if (element.textContent !== text) element.textContent = text;
  }
}

/** @type {(shown: number, total: number) => string} */
export const partOf = (shown, total) =>
  shown < total ? `the first ${shown} of ${grouped(total)}` : grouped(total);

/** @type {(note: { text: string, advice?: string }) => HTMLElement} */
export const noteItem = ({ text, advice }) => h("li", text, advice && h("span.quiet", ` ${advice}`));

/**
 * An item's or a repository's name, which searches for it, and a link to its page on the forge.
 * @type {(about: { item?: string, url?: string }, tag?: "a" | "span") => HTMLElement}
 */
export function itemLink({ item, url }, tag = "a") {
  if (!item) return h("span.item", "–");
  const [, repo = item, number] = /^(.*)([#!]\d+)$/.exec(item) ?? [];
  const name = Object.assign(h(tag, h("span.repo", repo), h("span.number", number)), { title: item });
  if (tag === "a") name.setAttribute("href", `#${new URLSearchParams({ q: item })}`);
  const label = `Open ${item} on its forge`;
  const onForge = url && /^https?:/.test(url) &&
    Object.assign(h("a.forge", "↗"), {
      href: url,
      target: "_blank",
      rel: "noreferrer",
      title: label,
      ariaLabel: label,
    });
  return h("span.item", name, onForge);
}

/** @type {(text: string) => HTMLElement} */
export const command = (text) =>
  h("div.command", h("code", text), Object.assign(h("button.copy", "Copy"), { ariaLabel: `Copy ${text}` }));

/** @type {ReturnType<typeof setTimeout> | undefined} */
let noticeEnds;

addEventListener("click", async ({ target }) => {
  const code = target instanceof Element && target.closest(".copy")?.previousElementSibling;
  if (!code) return;
  getSelection()?.selectAllChildren(code);
  let notice = "Copied.";
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // Plain HTTP beyond loopback has no clipboard.
    notice = "The command is selected: copy it with Ctrl-C.";
  }
  show(byId("notice"), notice);
  clearTimeout(noticeEnds);
  noticeEnds = setTimeout(() => show(byId("notice")), NOTICE_LASTS);
});

/** @type {(error: unknown) => string} */
export const messageOf = (error) => error instanceof Error ? error.message : String(error);
