// Remembers which rows are ticked, through searches and from page to page of a list.
"use strict";

/** The boxes that were ticked, by their value. Some have left the page. @type {Map<string, HTMLInputElement>} */
const ticked = new Map();

/** @returns {HTMLInputElement[]} */
function tickBoxes() {
  return /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll("td.tick input")]);
}

/** @param {HTMLFormElement} form @returns {HTMLInputElement[]} */
function ticksOf(form) {
  return [...ticked.values()].filter((box) => box.getAttribute("form") === form.getAttribute("id"));
}

function showTicks() {
  const boxes = tickBoxes();
  for (const box of boxes) box.checked = ticked.has(box.value);
  const shown = boxes.filter((box) => box.checked).length;
  const all = document.querySelector("[data-ticks-all]");
  if (all instanceof HTMLInputElement) {
    all.checked = shown > 0 && shown === boxes.length;
    all.indeterminate = shown > 0 && !all.checked;
  }
  const unseen = ticked.size > shown ? `, ${ticked.size - shown} not shown` : "";
  const count = `${ticked.size} selected${unseen}`;
  const output = document.querySelector(".ticked output");
  if (output && output.textContent !== count) output.textContent = count;
  document.querySelector("[data-unticks]")?.toggleAttribute("disabled", ticked.size === 0);
}

function clearTicks() {
  ticked.clear();
  showTicks();
}

document.addEventListener("input", (event) => {
  const changed = /** @type {HTMLInputElement} */ (event.target);
  if (!changed.closest(".tick")) return;
  for (const box of "ticksAll" in changed.dataset ? tickBoxes() : [changed]) {
    if (changed.checked) ticked.set(box.value, /** @type {HTMLInputElement} */ (box.cloneNode()));
    else ticked.delete(box.value);
  }
  showTicks();
});

document.addEventListener("click", (event) => {
  if (/** @type {Element} */ (event.target).closest("[data-unticks]")) clearTicks();
});
