/*! With CodeMirror (MIT). */
/** The script of `joulery serve`: logs in, then shows the screen that the address names. */
import { element } from "./dom.js";
import { api, Refusal } from "./portal/api.js";
import { classScreen } from "./portal/class.js";
import { historyScreen } from "./portal/history.js";
import { compareScreen, jobScreen } from "./portal/job.js";
import { loginScreen, passwordScreen } from "./portal/login.js";
import { button, link, problem } from "./portal/widgets.js";
import { workbenchScreen } from "./portal/workbench.js";

/**
 * @typedef {import("./portal/api.js").Session} Session
 * @typedef {(session: Session, operand: string) => Promise<HTMLElement> | HTMLElement} Screen
 */

/** @type {Map<string, {title: string, draw: Screen}>} */
const SCREENS = new Map([
  ["edit", { title: "Editor", draw: workbenchScreen }],
  ["history", { title: "History", draw: historyScreen }],
  ["class", { title: "Class", draw: classScreen }],
  ["job", { title: "Submission", draw: jobScreen }],
  ["compare", { title: "Comparison", draw: compareScreen }],
  ["password", { title: "Password", draw: passwordScreen }],
]);

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const bar = /** @type {HTMLElement} */ (document.querySelector(".bar"));
const brand = element("span", { className: "brand" }, "joulery");
let latestVisit = 0;

async function logOut() {
  await api("DELETE", "session");
  sessionStorage.clear();
  location.replace(location.pathname);
}

/**
 * @param {Session} session
 * @param {string} current
 */
function drawBar({ user, login }, current) {
  /** @param {string} name */
  const tab = (name) => {
    const node = link(`#${name}`, SCREENS.get(name)?.title ?? name);
    node.ariaCurrent = name === current ? "page" : null;
    return node;
  };
  const tabs = [tab("edit"), tab("history"), user.role === "lecturer" && tab("class")];
  const account = element(
    "div",
    { className: "row" },
    element("span", { className: "note" }, user.full_name ?? user.name),
    login === "password" && tab("password"),
    login !== "proxy" && button("Log out", logOut),
  );
  bar.replaceChildren(brand, element("nav", { ariaLabel: "Main" }, ...tabs), account);
}

/** The link's token becomes a cookie, and leaves the address and the browser's history. */
async function useToken() {
  const token = new URLSearchParams(location.search).get("token");
  if (token === null) return;
  history.replaceState(null, "", location.pathname + location.hash);
  await api("POST", "session", { token });
}

async function drawScreen() {
  const [asked, operand = ""] = location.hash.slice(1).split("/");
  const name = SCREENS.has(asked) ? asked : "edit";
  const isByLink = location.search !== "";
  try {
    await useToken();
    const session = await api("GET", "session");
    drawBar(session, name);
    document.title = `${SCREENS.get(name)?.title} · joulery`;
    return await SCREENS.get(name)?.draw(session, operand);
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 401)) return problem(error);
    bar.replaceChildren(brand);
    return loginScreen(visit, isByLink && error);
  }
}

async function visit() {
  const number = ++latestVisit;
  const screen = await drawScreen();
  if (number !== latestVisit || !screen) return;
  main.replaceChildren(screen);
  if (number > 1) main.focus({ preventScroll: true });
  /** @type {HTMLElement | null} */ (main.querySelector("[autofocus]"))?.focus();
  scrollTo(0, 0);
}

addEventListener("hashchange", visit);
visit();
