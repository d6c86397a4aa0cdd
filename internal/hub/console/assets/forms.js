// Sends forms without leaving the page, and runs the dialogs.
//
// A page needs no script of its own. Any <form method="post"> is sent once however it is clicked, is left alone by
// refreshes from its first edit, shows the hub's questions (see form.go), and has its errors name a field by its label.
// Give an id to whatever comes and goes. A page asks for the rest with attributes:
//
//   <form data-edits>         changes something that exists: it sends only the fields that changed, each with was.NAME
//   <form data-filters>       puts its fields in the URL as they are typed
//   <button data-asks="…">    asks that question first
//   <button data-opens="ID">  opens a dialog, which is clean each time; data-closes closes it
//   <a data-stays>            shows another URL of the same page, and keeps ticks and focus
//   <td class="tick">         holds a box that stays ticked through searches; the template "ticked" counts them
//   <div data-reviewed="V">   is read before it is acted on: when V changes, it stays as it was and a notice says so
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
  steadily(() => box.showModal());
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
  if (!box?.open) return toast(text, true);
  steadily(() => {
    box.querySelector(".complaint")?.remove();
    box.querySelector("footer")?.before(Object.assign(note(text, "bad complaint"), { role: "alert" }));
  });
}

/** The hub starts a line about a field with its name, and people know it by its label. @param {string} text @param {HTMLFormElement} form */
function withLabels(text, form) {
  const fields = /** @type {HTMLInputElement[]} */ ([...form.elements]);
  return text.replace(/^\w+(?= (must|is|was) )/gm, (name) => {
    const field = fields.find((candidate) => candidate.name.toLowerCase() === name.toLowerCase());
    const label = /** @type {Element | undefined} */ (field?.labels?.[0]?.cloneNode(true));
    for (const aside of label?.querySelectorAll("small, select, textarea") ?? []) aside.remove();
    return label?.textContent?.trim() || field?.ariaLabel || name;
  });
}

/** @param {FormData} fields @returns {URLSearchParams} */
function asText(fields) {
  return new URLSearchParams([...fields].map(([name, value]) => [name, String(value)]));
}

/** Drops the visible fields that are as the page gave them, and adds what the others were. @param {FormData} fields @param {HTMLFormElement} form */
function keepChanges(fields, form) {
  const untouched = /** @type {HTMLFormElement} */ (form.cloneNode(true));
  untouched.reset();
  const shown = new FormData(untouched);
  const visible = form.querySelectorAll(":is(input:not([type=hidden]), select, textarea)[name]");
  for (const name of new Set([...visible].map((field) => field.getAttribute("name") ?? ""))) {
    const was = shown.getAll(name).join("\n");
    if (was === fields.getAll(name).join("\n")) {
      fields.delete(name);
      continue;
    }
    fields.set(`was.${name}`, was);
    if (!fields.has(name)) fields.set(name, ""); // a box that is no longer ticked
  }
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} button @returns {FormData} */
function fieldsOf(form, button) {
  const fields = new FormData(form, button);
  if ("edits" in form.dataset) keepChanges(fields, form);
  const ticks = ticksOf(form);
  for (const { name } of ticks) fields.delete(name);
  for (const { name, value } of ticks) fields.append(name, value);
  return fields;
}

/** @typedef {{ done: boolean, said: string, outcome: HTMLElement | null }} Answer */

/** An action keeps its key until the hub has answered, so the hub can tell a repeat from a new request. @type {Map<string, string>} */
const repeatKeys = new Map();

/** @param {string} action @param {FormData | URLSearchParams} body @returns {Promise<Answer>} */
async function post(action, body) {
  const key = repeatKeys.get(action) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  repeatKeys.set(action, key);
  const response = await fetch(action, { method: "POST", body, headers: { "Idempotency-Key": key } });
  const page = await pageOf(response);
  if (response.status < 500) repeatKeys.delete(action); // a proxy's error says nothing of what the hub did
  const outcome = page.getElementById("outcome");
  const said = (outcome?.querySelector("p") ?? outcome ?? page.querySelector("main p"))?.textContent?.trim();
  return { done: response.ok && outcome !== null, said: said || `The hub answered HTTP ${response.status}.`, outcome };
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} button */
async function send(form, button) {
  if (form.ariaBusy) return;
  // All of these are read first, since the page may change while a question is open.
  const action = form.getAttribute("action") ?? "";
  const fields = fieldsOf(form, button);
  const body = form.enctype === "multipart/form-data" ? fields : asText(fields);
  const verb = button?.textContent?.trim() || "Go on";
  const box = (button ?? form).closest("dialog");
  if (button?.dataset.asks && !(await ask(button.dataset.asks, verb))) return;
  form.ariaBusy = "true";
  try {
    let answer = await post(action, body);
    while (answer.outcome?.dataset.agreement) {
      if (!(await ask(withLabels(answer.said, form), verb))) return;
      body.set("agreed", answer.outcome.dataset.agreement);
      answer = await post(action, body);
    }
    if (answer.done) await conclude(form, box, answer);
    else complain(withLabels(answer.said, form), box);
  } catch {
    complain("The hub did not answer, so this may or may not have been done.", box);
  } finally {
    form.ariaBusy = null;
  }
}

/** @param {HTMLFormElement} form that has done its work @param {HTMLDialogElement | null} box @param {Answer} answer */
async function conclude(form, box, { outcome, said }) {
  if (outcome?.dataset.next) return location.assign(outcome.dataset.next);
  steadily(() => {
    box?.close();
    if (!outcome?.querySelector("#secret")) return toast(said, false);
    dialog("answer").firstElementChild?.replaceChildren(outcome);
    dialog("answer").showModal();
  });
  if (ticksOf(form).length > 0) clearTicks();
  delete form.dataset.edited;
  await refresh();
  if (!("edited" in form.dataset)) form.reset(); // unless the next edit has begun
  showTicks();
}

/** @param {HTMLFormElement} form */
function filter(form) {
  const query = new URLSearchParams([...asText(new FormData(form))].filter(([, value]) => value));
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  filtersBehind = false;
  refresh();
}

/** @param {Element} button that follows the text */
async function copy(button) {
  const text = /** @type {Element} */ (button.previousElementSibling);
  getSelection()?.selectAllChildren(text); // over plain HTTP there is no clipboard to write to
  await navigator.clipboard.writeText(text.textContent ?? "");
  button.textContent = "Copied";
}

/** @param {HTMLDialogElement} box */
function clean(box) {
  box.querySelector(".complaint")?.remove();
  for (const field of box.querySelectorAll("input, select, textarea")) /** @type {HTMLInputElement} */ (field).form?.reset();
  showTicks();
}

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const method = form.getAttribute("method");
  if (method === "dialog" || "leaves" in form.dataset) return;
  event.preventDefault();
  if (method === "post") send(form, event.submitter);
  else filter(form);
});

let typing = 0;
document.addEventListener("input", (event) => {
  const field = /** @type {HTMLInputElement} */ (event.target);
  if (!field.form || field.closest(".tick")) return;
  if ("filters" in field.form.dataset) {
    filtersBehind = false;
    clearTimeout(typing);
    typing = setTimeout(filter, 200, field.form);
  } else if (field.form.getAttribute("method") === "post") {
    field.form.dataset.edited = "";
  }
});

document.addEventListener("reset", (event) => delete (/** @type {HTMLFormElement} */ (event.target).dataset.edited));
// The event comes a moment after a dialog closes, when it may be open again.
document.addEventListener("close", ({ target }) => target instanceof HTMLDialogElement && !target.open && clean(target), true);
addEventListener("popstate", () => clearTimeout(typing));

// After Back, a browser puts old entries into a new page's fields, where they would pass for what the hub holds.
addEventListener("pageshow", () => {
  const [visit] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  if (visit?.type === "navigate") return;
  setTimeout(() => {
    for (const form of main.querySelectorAll("form")) if (!("edited" in form.dataset)) form.reset();
    showTicks();
  });
});

document.addEventListener("click", (event) => {
  const control = /** @type {Element} */ (event.target).closest("button, a");
  if (!(control instanceof HTMLElement)) return;
  const { opens } = control.dataset;
  if (opens) {
    clean(dialog(opens));
    steadily(() => dialog(opens).showModal());
  } else if ("closes" in control.dataset) {
    steadily(() => control.closest("dialog")?.close());
  } else if ("copies" in control.dataset) {
    copy(control);
  } else if ("stays" in control.dataset && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    clearTimeout(typing);
    history.pushState(null, "", control.getAttribute("href"));
    followURL().then(() => control.closest(".pager")?.parentElement?.scrollIntoView());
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
