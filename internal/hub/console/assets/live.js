// Keeps a page live: fetches it again and merges what differs, so that focus,
// typed text, ticks and whatever is open stay as they are.
"use strict";

const main = /** @type {HTMLElement} */ (document.getElementById("main"));
const indicator = /** @type {HTMLElement} */ (document.getElementById("live"));
const maxFollowedRows = 500;

let shownURL = location.href;
let paused = false;
let timer = 0;
let fetching = new AbortController();

/** @param {Node} node @returns {string} */
function keyOf(node) {
  return (node instanceof Element && node.getAttribute("id")) || "";
}

/** Makes shown like fresh. @param {Node} shown @param {Node} fresh */
function merge(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.matches("dialog[open]") || fresh.hasAttribute("data-unchanged") || shown.isEqualNode(fresh)) return;
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open" && name !== "aria-busy") shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  if (fresh.hasAttribute("data-addition")) shown.prepend(...fresh.children);
  else mergeChildren(shown, fresh);
}

/** Children with an id are matched by it, and the rest by their place. @param {Element} shown @param {Element} fresh */
function mergeChildren(shown, fresh) {
  const wanted = new Set([...fresh.children].map(keyOf));
  /** @type {Map<string, Element>} */
  const keyed = new Map();
  for (const child of [...shown.children].filter(keyOf)) {
    if (wanted.has(keyOf(child))) keyed.set(keyOf(child), child);
    else child.remove();
  }
  let next = shown.firstChild;
  for (const child of [...fresh.childNodes]) {
    // What stands before a keyed child is dropped, because moving that child would lose its focus.
    while (keyed.has(keyOf(child)) && next && !keyOf(next)) next = drop(next);
    const match = keyOf(child) ? keyed.get(keyOf(child)) : next && !keyOf(next) ? next : null;
    if (match?.nodeName !== child.nodeName) {
      shown.insertBefore(child, next);
      continue;
    }
    if (match === next) next = next.nextSibling;
    else shown.insertBefore(match, next);
    merge(match, child);
  }
  while (next) next = drop(next);
}

/** Removes a node and returns the one after it. @param {ChildNode} node @returns {ChildNode | null} */
function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

/** @param {Response} response @returns {Promise<Document>} */
async function pageOf(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** @param {string} text @param {string} tone */
function indicate(text, tone) {
  if (indicator.textContent !== text) indicator.textContent = text;
  indicator.className = `live ${tone}`;
  indicator.hidden = main.dataset.every === "0";
}

/** Fetches the page now, and plans the next time. @param {boolean} [onlyNew] for a list that only grows */
async function refresh(onlyNew) {
  clearTimeout(timer);
  fetching.abort();
  const { signal } = (fetching = new AbortController());
  const began = performance.now();
  const url = new URL(location.href);
  const followed = main.querySelector("[data-newest]");
  if (onlyNew && shownURL === location.href && followed && followed.childElementCount < maxFollowedRows) {
    url.searchParams.set("after", followed.getAttribute("data-newest") ?? "");
  }
  try {
    const response = await fetch(url, { signal });
    if (response.status === 401 || response.status === 403) return location.reload();
    const fresh = (await pageOf(response)).getElementById("main");
    if (signal.aborted) return;
    if (!fresh || response.status >= 500) throw new Error(response.statusText);
    const focused = document.activeElement;
    merge(main, fresh);
    shownURL = location.href;
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
    indicate(paused ? "Paused" : "Live", paused ? "off" : "good");
  } catch {
    if (signal.aborted) return;
    indicate("Offline", "bad");
  }
  plan(performance.now() - began);
}

/** A page that is slow to make is asked for less often. @param {number} took in milliseconds */
function plan(took) {
  const every = Number(main.dataset.every);
  if (every && !paused && !document.hidden) timer = setTimeout(refresh, Math.max(every, Math.min(4 * took, 20_000)), true);
}

indicator.addEventListener("click", () => {
  paused = !paused;
  refresh(true);
});
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && !paused && main.dataset.every !== "0") refresh(true);
});
addEventListener("popstate", () => refresh());
indicate("Live", "good");
plan(0);
