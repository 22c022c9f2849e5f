/** Logging in, and changing one's password. */
import { element, note } from "../dom.js";
import { api } from "./api.js";
import { field, noticeboard, problem } from "./widgets.js";

/**
 * @param {string} name
 * @param {AutoFill} autocomplete
 */
function input(name, autocomplete) {
  const type = autocomplete === "username" ? "text" : "password";
  return element("input", { name, type, autocomplete, required: true, autocapitalize: "none" });
}

/**
 * @param {string} title
 * @param {(values: object) => Promise<string | void>} send
 * @param {...HTMLElement} parts
 */
function form(title, send, ...parts) {
  const notices = noticeboard();
  const submit = element("button", { className: "primary" }, title);
  const node = element("form", { className: "card dialog" }, element("h1", {}, title));
  node.append(...parts, submit, notices.node);
  node.querySelector("input")?.setAttribute("autofocus", "");
  node.onsubmit = (event) => {
    event.preventDefault();
    notices.attempt(() => send(Object.fromEntries(new FormData(node))));
  };
  return node;
}

/**
 * @param {() => Promise<void>} enter
 * @param {Error | false} trouble with the link that led here
 */
export async function loginScreen(enter, trouble) {
  const { has_passwords } = await api("GET", "server");
  const parts = has_passwords
    ? [
        field("User name", input("name", "username")),
        field("Password", input("password", "current-password")),
      ]
    : [
        note("Open the link that 'joulery serve' printed, or paste its token here."),
        field("Token", input("token", "off")),
      ];
  const send = (/** @type {object} */ values) => api("POST", "session", values).then(enter);
  return form("Log in", send, ...(trouble ? [problem(trouble)] : []), ...parts);
}

export function passwordScreen() {
  return form(
    "Change password",
    (values) =>
      api("POST", "password", values).then(() => "Changed. Other browsers are logged out."),
    field("Present password", input("old", "current-password")),
    field("New password", input("new", "new-password")),
  );
}
