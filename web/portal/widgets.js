/** Controls that several screens share. */
import { badge, element } from "../dom.js";

/** @typedef {import("../dom.js").Child} Child */

/** @type {Record<string, [string, string]>} */
const OUTCOMES = {
  ok: ["done", "less"],
  queued: ["queued", "side"],
  running: ["running", "side"],
  "compile-error": ["compile error", "more"],
  "exit-status": ["failed", "more"],
  cancelled: ["cancelled", ""],
  interrupted: ["interrupted", "mixed"],
};

/** @param {string} outcome or, before there is one, the state */
export function outcomeBadge(outcome) {
  return badge(...(OUTCOMES[outcome] ?? [outcome.replace("-", " "), "more"]));
}

/** @param {string} message as the server words them */
export function sentence(message) {
  return `${message.charAt(0).toUpperCase()}${message.slice(1)}.`;
}

/** @param {unknown} error */
export function problem(error) {
  const message = error instanceof Error ? error.message : String(error);
  return element("p", { className: "problem", role: "alert" }, sentence(message));
}

/** A place that tells how an action went. */
export function noticeboard() {
  const node = element("div", { role: "status" });
  /** @param {() => Promise<string | void>} action which may return what to say */
  const attempt = async (action) => {
    node.replaceChildren();
    try {
      const news = await action();
      if (news) node.replaceChildren(element("p", { className: "news" }, news));
    } catch (error) {
      node.replaceChildren(problem(error));
    }
  };
  return { node, attempt };
}

/**
 * @param {string} text
 * @param {() => unknown} onclick
 */
export function button(text, onclick, className = "") {
  return element("button", { type: "button", onclick, className }, text);
}

/**
 * @param {string} href
 * @param {string} text
 */
export function link(href, text, className = "") {
  return element("a", { href, className }, text);
}

/**
 * @param {string} title
 * @param {HTMLElement} control
 */
export function field(title, control) {
  control.ariaLabel = title;
  return element("label", { className: "field" }, element("span", {}, title), control);
}

/** @param {...Child} children */
export function row(...children) {
  return element("div", { className: "row" }, ...children);
}

/**
 * A heading, with controls at its right.
 * @param {Child} title
 * @param {...Child} controls
 */
export function heading(title, ...controls) {
  return element("div", { className: "heading" }, element("h1", {}, title), row(...controls));
}
