/** The user's own submissions. */
import { element, note } from "../dom.js";
import { api } from "./api.js";
import { JOB_COLUMNS, ResultsTable } from "./results.js";
import { button, heading, noticeboard } from "./widgets.js";

/** The server gives them a page at a time, from the newest. */
async function allJobs() {
  /** @type {import("./api.js").Job[]} */
  const all = [];
  for (let query = ""; ; query = `?before=${all[all.length - 1].id}`) {
    const { jobs, more } = await api("GET", `jobs${query}`);
    all.push(...jobs);
    if (!more) return all.map((job) => ({ outcome: job.state, ...job }));
  }
}

export async function historyScreen() {
  const notices = noticeboard();
  const table = new ResultsTable(JOB_COLUMNS);
  const remove = async () => {
    const ids = [...table.chosen];
    if (ids.length === 0) return "Tick the submissions to delete.";
    if (!confirm(`Delete ${ids.map((id) => `#${id}`).join(", ")} for good?`)) return;
    try {
      for (const id of ids) await api("DELETE", `jobs/${id}`);
    } finally {
      table.load(await allJobs());
    }
  };
  table.load(await allJobs());
  return element(
    "div",
    {},
    heading(
      "History",
      button("Delete", () => notices.attempt(remove)),
      table.compare,
    ),
    note("Tick two or more to compare them. The others are set against the oldest."),
    notices.node,
    table.node,
  );
}
