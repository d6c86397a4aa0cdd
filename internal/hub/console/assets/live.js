// Keeps a page live: fetches it again, has merge.js bring in what differs, and says how that is going.
"use strict";

const main = /** @type {HTMLElement} */ (document.getElementById("main"));
const indicator = /** @type {HTMLElement} */ (document.getElementById("live"));
const changeNotice = /** @type {HTMLElement} */ (document.getElementById("changed"));
const maxFollowedRows = 500;
// A frozen hub takes a request and never answers, so only the time tells. Both are in milliseconds.
const offlineAfter = 5000;
const giveUpAfter = 30_000;

let shownURL = location.href;
/** Whether the URL has changed by other means than the filter boxes, which then have to follow it. */
let filtersBehind = false;
let paused = false;
let timer = 0;
let fetching = new AbortController();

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

/** @param {boolean} routine @returns {URL} */
function refreshURL(routine) {
  const url = new URL(location.href);
  const followed = main.querySelector("[data-newest]");
  if (routine && shownURL === location.href && followed && followed.childElementCount < maxFollowedRows) {
    url.searchParams.set("after", followed.getAttribute("data-newest") ?? "");
  }
  return url;
}

/** @param {Element} fresh @param {boolean} routine */
function show(fresh, routine) {
  const focused = document.activeElement;
  const merge = new Merge(!routine);
  equipTables(fresh);
  steadily(() => {
    merge.node(main, fresh);
    changeNotice.hidden = !merge.withheld;
    if (filtersBehind) for (const form of main.querySelectorAll("form")) if ("filters" in form.dataset) form.reset();
    showTicks();
  });
  filtersBehind = false;
  shownURL = location.href;
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function stopRefreshing() {
  clearTimeout(timer);
  fetching.abort();
}

/** Fetches the page now, and plans the next time. @param {boolean} [routine] if the person did not cause it */
async function refresh(routine = false) {
  stopRefreshing();
  fetching = new AbortController();
  const replaced = fetching.signal;
  const began = performance.now();
  const overdue = setTimeout(indicate, offlineAfter, "Offline", "bad");
  try {
    const response = await fetch(refreshURL(routine), { signal: AbortSignal.any([replaced, AbortSignal.timeout(giveUpAfter)]) });
    if (response.status === 401 || response.status === 403) return location.reload();
    const fresh = (await pageOf(response)).getElementById("main");
    if (replaced.aborted) return;
    if (!fresh || response.status >= 500) throw new Error(response.statusText);
    show(fresh, routine);
    indicate(paused ? "Paused" : "Live", paused ? "off" : "good");
  } catch {
    if (replaced.aborted) return;
    indicate("Offline", "bad");
  } finally {
    clearTimeout(overdue);
  }
  plan(performance.now() - began);
}

/** Shows the page of a URL that a link or the Back button has put in the address bar. */
function followURL() {
  filtersBehind = true;
  return refresh();
}

/** A page that is slow to make is asked for less often. @param {number} took in milliseconds */
function plan(took) {
  const every = Number(main.dataset.every);
  if (every && !paused && !document.hidden) timer = setTimeout(refresh, Math.max(every, Math.min(4 * took, 20_000)), true);
}

indicator.addEventListener("click", () => {
  paused = !paused;
  if (!paused) return refresh(true);
  stopRefreshing();
  indicate("Paused", "off");
});
changeNotice.querySelector("button")?.addEventListener("click", () => {
  for (const reviewed of main.querySelectorAll("[data-reviewed]")) reviewed.removeAttribute("data-reviewed");
  refresh();
});
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && !paused && main.dataset.every !== "0") refresh(true);
});
addEventListener("popstate", followURL);
equipTables(main);
indicate("Live", "good");
plan(0);
