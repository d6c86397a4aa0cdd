// Lets a click or key act only on what the person had time to see.
"use strict";

const settleTime = 500; // milliseconds, which is the usual limit of a double click
const sameSpot = 8; // pixels

let pointer = { x: -1, y: -1 };
let lastPress = { x: -1, y: -1, time: -Infinity };

/** Says what pressing a button would do. @param {Element | null | undefined} button @returns {string} */
function meaningOf(button) {
  if (!(button instanceof HTMLButtonElement)) return "";
  const hidden = [...(button.form?.querySelectorAll("input[type=hidden]") ?? [])].map((field) => field.getAttribute("value"));
  return JSON.stringify([button.form?.getAttribute("action"), hidden, button.name, button.value, button.dataset.opens]);
}

/** @returns {Element | null | undefined} */
function buttonUnderPointer() {
  return document.elementFromPoint(pointer.x, pointer.y)?.closest("button");
}

/** @param {Element} button that is not to work for a moment */
function settle(button) {
  button.setAttribute("data-settling", "");
  setTimeout(() => button.removeAttribute("data-settling"), settleTime);
}

/** Changes the page. A button that this puts under the pointer or the focus has to settle first. @param {() => void} change */
function steadily(change) {
  const focused = document.activeElement;
  const focusMeant = meaningOf(focused);
  const pointerMeant = meaningOf(buttonUnderPointer());
  change();
  const pointed = buttonUnderPointer();
  if (pointed && meaningOf(pointed) !== pointerMeant) settle(pointed);
  if (focused && meaningOf(focused) !== focusMeant) settle(focused);
}

/** @param {PointerEvent} event */
function follow(event) {
  pointer = { x: event.clientX, y: event.clientY };
}

/** @param {MouseEvent} click @returns {boolean} */
function repeatsLastPress(click) {
  const distance = Math.hypot(click.clientX - lastPress.x, click.clientY - lastPress.y);
  return distance < sameSpot && click.timeStamp - lastPress.time < settleTime;
}

/** @param {MouseEvent} click */
function screenClick(click) {
  const button = /** @type {Element} */ (click.target).closest("button");
  const byPointer = click.detail > 0;
  // The browser's own count also knows of a first click on the page before this one.
  const second = byPointer && (repeatsLastPress(click) || (button && click.detail > 1));
  if (second || button?.hasAttribute("data-settling")) {
    click.preventDefault();
    click.stopImmediatePropagation();
  } else if (button && byPointer) {
    lastPress = { x: click.clientX, y: click.clientY, time: click.timeStamp };
  }
}

/** In a field, Enter presses its form's first button, which is what was meant only if there is no other. @param {KeyboardEvent} key */
function screenEnter(key) {
  const control = key.target;
  if (key.key !== "Enter" || control instanceof HTMLTextAreaElement) return;
  if (key.repeat) return key.preventDefault();
  if (!(control instanceof HTMLInputElement || control instanceof HTMLSelectElement)) return;
  const buttons = [...(control.form?.elements ?? [])].filter((other) => other instanceof HTMLButtonElement && other.type === "submit");
  if (control.closest(".tick") || buttons.length > 1) key.preventDefault();
}

addEventListener("pointermove", follow, true);
addEventListener("pointerdown", follow, true);
addEventListener("click", screenClick, true);
addEventListener("keypress", screenEnter, true); // the event on which browsers send a form
