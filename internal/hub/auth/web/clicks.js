// The second click of a double-click does nothing. It would send a form again, or
// press whatever the next page has under the pointer, which may be Allow.
"use strict";

addEventListener("click", (event) => {
  const control = /** @type {Element} */ (event.target).closest("button, a");
  if (control && event.detail > 1) event.preventDefault();
});
