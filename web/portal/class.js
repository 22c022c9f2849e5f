/** The lecturer's table of the class. */
import { element } from "../dom.js";
import { api } from "./api.js";
import { JOB_COLUMNS, ResultsTable } from "./results.js";
import { field, heading, link, noticeboard } from "./widgets.js";

const VIEWS = {
  latest: "Each student's latest",
  best: "Each student's least energy",
  all: "Every submission",
};

/** @type {import("./results.js").Column} */
const STUDENT = {
  title: "Student",
  key: "student",
  draw: ({ user, full_name }) =>
    element("span", {}, full_name ?? user, full_name && element("small", {}, user)),
};

export async function classScreen() {
  const notices = noticeboard();
  const table = new ResultsTable([STUDENT, ...JOB_COLUMNS]);
  const options = Object.entries(VIEWS).map(([name, text]) => new Option(text, name));
  const show = element("select", {}, ...options);
  const title = element("input", { type: "search", placeholder: "any title" });
  const download = link("", "Export (CSV)", "button");
  const query = () => String(new URLSearchParams({ show: show.value, title: title.value.trim() }));

  async function refresh() {
    const asked = query();
    /** @type {{rows: import("./results.js").Row[]}} */
    const { rows } = await api("GET", `class?${asked}`);
    if (asked !== query()) return;
    for (const row of rows) {
      row.student = row.full_name ?? row.user;
      if (row.submitted) row.submitted_s = Date.parse(row.submitted) / 1000;
    }
    download.href = `api/class.csv?${asked}`;
    table.load(rows);
  }

  show.onchange = title.oninput = () => notices.attempt(refresh);
  await refresh();
  return element(
    "div",
    {},
    heading("Class", download, table.compare),
    element("div", { className: "toolbar" }, field("Show", show), field("Title contains", title)),
    notices.node,
    table.node,
  );
}
