// Sends forms without leaving the page, and runs the dialogs. It uses live.js.
"use strict";

/** @param {string} id @returns {HTMLDialogElement} */
function dialog(id) {
  return /** @type {HTMLDialogElement} */ (document.getElementById(id));
}

/** @param {string} question @param {string} yes the label of the button @returns {Promise<boolean>} */
function ask(question, yes) {
  const box = dialog("question");
  box.querySelector("p")?.replaceChildren(question);
  box.querySelector("[value=yes]")?.replaceChildren(yes);
  box.returnValue = "";
  box.showModal();
  return new Promise((resolve) => box.addEventListener("close", () => resolve(box.returnValue === "yes"), { once: true }));
}

/** @param {string} text @param {string} tone @returns {HTMLElement} */
function note(text, tone) {
  return Object.assign(document.createElement("p"), { className: `note ${tone}`, textContent: text });
}

/** A failure stays until it is clicked or the next form is sent. @param {string} text @param {boolean} failed */
function toast(text, failed) {
  const shown = note(text, failed ? "bad" : "good");
  document.getElementById("toasts")?.replaceChildren(shown);
  shown.addEventListener("click", () => shown.remove());
  if (!failed) setTimeout(() => shown.remove(), 6000);
}

/** Shows a failure beside the fields if they are in a dialog. @param {string} text @param {HTMLDialogElement | null} box */
function complain(text, box) {
  if (!box) return toast(text, true);
  box.querySelector(".note")?.remove();
  box.querySelector("footer")?.before(Object.assign(note(text, "bad"), { role: "alert" }));
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} button @returns {URLSearchParams} */
function fieldsOf(form, button) {
  return new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, String(value)]));
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} button */
async function send(form, button) {
  // Both are read first, since the page may change while the question is open.
  const [action, body] = [form.action, fieldsOf(form, button)];
  const box = button?.closest("dialog") ?? null;
  if (form.ariaBusy || (button?.dataset.asks && !(await ask(button.dataset.asks, button.textContent ?? "")))) return;
  form.ariaBusy = "true";
  try {
    const response = await fetch(action, { method: "POST", body });
    const page = await pageOf(response);
    const outcome = page.getElementById("outcome");
    const said = (outcome?.querySelector("p") ?? outcome ?? page.querySelector("main p"))?.textContent?.trim();
    if (!response.ok || !outcome) return complain(said || `The hub answered HTTP ${response.status}.`, box);
    if (outcome.dataset.next) return location.assign(outcome.dataset.next);
    box?.close();
    if (outcome.querySelector("#secret")) {
      dialog("answer").firstElementChild?.replaceChildren(outcome);
      dialog("answer").showModal();
    } else {
      toast(said ?? "", false);
    }
    await refresh();
    form.reset();
    for (const tick of main.querySelectorAll("input[data-ticks-all]")) /** @type {HTMLInputElement} */ (tick).checked = false;
  } catch {
    complain("The hub did not answer, so this may or may not have been done.", box);
  } finally {
    form.ariaBusy = null;
  }
}

/** @param {HTMLFormElement} form */
function filter(form) {
  const query = new URLSearchParams([...fieldsOf(form, null)].filter(([, value]) => value));
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  refresh();
}

/** @param {Element} button that follows the text */
async function copy(button) {
  const text = /** @type {Element} */ (button.previousElementSibling);
  getSelection()?.selectAllChildren(text); // over plain HTTP there is no clipboard to write to
  await navigator.clipboard.writeText(text.textContent ?? "");
  button.textContent = "Copied";
}

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.method === "dialog" || "leaves" in form.dataset) return;
  event.preventDefault();
  if (form.method === "post") send(form, event.submitter);
  else filter(form);
});

let typing = 0;
document.addEventListener("input", (event) => {
  const field = /** @type {HTMLInputElement} */ (event.target);
  if (field.form && "filters" in field.form.dataset) {
    clearTimeout(typing);
    typing = setTimeout(filter, 200, field.form);
  } else if ("ticksAll" in field.dataset) {
    for (const tick of main.querySelectorAll("td.tick input")) /** @type {HTMLInputElement} */ (tick).checked = field.checked;
  }
});

document.addEventListener("click", (event) => {
  const control = /** @type {Element} */ (event.target).closest("button, a");
  if (!(control instanceof HTMLElement)) return;
  if (control.dataset.opens) dialog(control.dataset.opens).showModal();
  else if ("closes" in control.dataset) control.closest("dialog")?.close();
  else if ("copies" in control.dataset) copy(control);
  else if ("stays" in control.dataset && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    history.pushState(null, "", control.getAttribute("href"));
    refresh().then(() => control.closest(".pager")?.parentElement?.scrollIntoView());
  }
});

document.addEventListener("keydown", (event) => {
  const search = /** @type {HTMLElement | null} */ (main.querySelector("[aria-keyshortcuts='/']"));
  if (event.key === "/" && search && !(/** @type {Element} */ (event.target).closest("input, select, textarea, dialog"))) {
    event.preventDefault();
    search.focus();
  }
});

// A secret is shown once, and does not stay in the page.
dialog("answer").addEventListener("close", () => dialog("answer").firstElementChild?.replaceChildren());
