/** The screens of one submission, and of several side by side. */
import { element, note } from "../dom.js";
import { drawSections } from "../views.js";
import { api } from "./api.js";
import { keepDraft, mayReplace, recallDraft } from "./draft.js";
import { Editor } from "./editor.js";
import { jobPanel } from "./panel.js";
import { button, heading, link } from "./widgets.js";

/** @typedef {import("./api.js").Session} Session */

/**
 * @param {Session} session
 * @param {string} operand
 */
export async function jobScreen(session, operand) {
  const id = Number(operand);
  /** @type {[import("./api.js").Job, import("./api.js").Program, {languages: import("./api.js").Language[]}]} */
  const [job, program, { languages }] = await Promise.all([
    api("GET", `jobs/${id}`),
    api("GET", `jobs/${id}/program`),
    api("GET", "languages"),
  ]);
  const viewer = new Editor(null);
  viewer.load(program.files, languages.find(({ name }) => name === program.language)?.mode ?? "");
  const edit = () => {
    if (!mayReplace(recallDraft(session))) return;
    keepDraft(session, { program });
    location.hash = "edit";
  };
  const facts = Object.entries({
    Options: program.options,
    Arguments: program.arguments,
    Input: program.input.length > 200 ? `${program.input.slice(0, 200)}…` : program.input,
  }).filter(([, text]) => text);
  const whose = job.user === session.user.name ? "" : `, by ${job.user}`;
  return element(
    "div",
    {},
    heading(`Submission #${id}${whose}`, button("Open in the editor", edit)),
    element(
      "div",
      { className: "card listing" },
      viewer.node,
      ...facts.map((fact) => note(fact.join(": "))),
    ),
    jobPanel(id, session, viewer),
  );
}

/**
 * @param {Session} _session
 * @param {string} operand ids with commas between them
 */
export async function compareScreen(_session, operand) {
  const query = new URLSearchParams({ jobs: operand });
  const page = await api("GET", `report?${query}`);
  const download = link(`api/report.html?${query}`, "Download (HTML)", "button");
  return element("div", {}, heading("Comparison", download), ...drawSections(page));
}
