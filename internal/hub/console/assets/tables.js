// Gives tables what a keyboard and a phone need, so that no template has to.
"use strict";

/** @param {Element} page the one that is shown, or a fresh copy before it is merged */
function equipTables(page) {
  for (const scroller of page.querySelectorAll("pre, .scroll:not(:has(a, button, input, summary))")) {
    scroller.setAttribute("tabindex", "0");
  }
  // On a phone, rows with buttons wrap, so their figures and details carry their own headings.
  for (const cell of page.querySelectorAll("tr:has(> .actions) > :is(.number, .wide)")) {
    const heading = cell.closest("table")?.tHead?.rows[0].cells[/** @type {HTMLTableCellElement} */ (cell).cellIndex];
    cell.setAttribute("data-heading", heading?.textContent ?? "");
  }
}
