// Makes the page that is shown like a fresh copy, and leaves alone what the
// person is working on. The head of forms.js says how a page uses it.
"use strict";

/** These attributes hold what the person has done, so a fresh copy never takes them away. */
const localAttributes = ["open", "aria-busy", "data-settling"];

/** One merge of a fresh copy into the page. */
class Merge {
  /** Whether something under review has changed, and was left as it was. */
  withheld = false;

  /** @param {boolean} asked whether the person caused this refresh */
  constructor(asked) {
    this.asked = asked;
    this.editedActions = [...document.querySelectorAll("form[data-edited]")].map((form) => form.getAttribute("action") ?? "");
  }

  /** @param {Node} shown @param {Node} fresh */
  node(shown, fresh) {
    if (!(shown instanceof Element && fresh instanceof Element)) {
      if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
      return;
    }
    if (shown.matches("dialog[open], [data-edited]") || fresh.hasAttribute("data-unchanged") || shown.isEqualNode(fresh)) return;
    if (this.changesUnderReview(shown, fresh)) {
      this.withheld = true;
      return;
    }
    this.attributes(shown, fresh);
    if (fresh.hasAttribute("data-addition")) shown.prepend(...fresh.children);
    else this.children(shown, fresh);
  }

  /**
   * The person's own action may change what they review, as long as it brings in nothing that they have not seen.
   * @param {Element} shown @param {Element} fresh @returns {boolean}
   */
  changesUnderReview(shown, fresh) {
    const read = shown.getAttribute("data-reviewed");
    if (read === null || read === fresh.getAttribute("data-reviewed")) return false;
    return !this.asked || [...fresh.querySelectorAll("[id]")].some((part) => !document.getElementById(part.getAttribute("id") ?? ""));
  }

  /** @param {Element} shown @param {Element} fresh */
  attributes(shown, fresh) {
    for (const name of shown.getAttributeNames()) {
      if (!fresh.hasAttribute(name) && !localAttributes.includes(name)) shown.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      const reopens = name === "open" && !this.asked;
      if (shown.getAttribute(name) !== value && !reopens) shown.setAttribute(name, value);
    }
  }

  /**
   * A node is known by its id, an option by its value, and what holds an edited form by that form. The rest have no key.
   * @param {Node} node @returns {string}
   */
  keyOf(node) {
    if (node instanceof HTMLOptionElement) return `option ${node.value}`;
    if (!(node instanceof Element)) return "";
    /** @param {string} action */
    const holds = (action) => [node, ...node.querySelectorAll("form")].some((form) => form.getAttribute("action") === action);
    return node.getAttribute("id") || this.editedActions.find(holds) || "";
  }

  /** Children are matched by their key, or else by their place. @param {Element} shown @param {Element} fresh */
  children(shown, fresh) {
    const wanted = new Set([...fresh.children].map((child) => this.keyOf(child)));
    /** @type {Map<string, Element[]>} */
    const keyed = new Map();
    for (const child of [...shown.children]) {
      const key = this.keyOf(child);
      if (key && wanted.has(key)) keyed.set(key, [...(keyed.get(key) ?? []), child]);
      else if (key) drop(child);
    }
    let next = shown.firstChild;
    for (const child of [...fresh.childNodes]) {
      const key = this.keyOf(child);
      /** @type {ChildNode | undefined} */
      let match = keyed.get(key)?.shift();
      // What stands before a keyed child is dropped, because moving that child would lose its focus.
      while (match && next && !this.keyOf(next)) next = drop(next);
      if (!key && next && !this.keyOf(next)) match = next;
      if (match?.nodeName !== child.nodeName) {
        shown.insertBefore(child, next);
        continue;
      }
      if (match === next) next = next.nextSibling;
      else shown.insertBefore(match, next);
      this.node(match, child);
    }
    while (next) next = drop(next);
  }
}

/**
 * Removes a node and returns the one after it. An open dialog stays, with what is typed in it, until it is closed.
 * @param {ChildNode} node @returns {ChildNode | null}
 */
function drop(node) {
  const next = node.nextSibling;
  if (!(node instanceof HTMLDialogElement && node.open)) node.remove();
  return next;
}
