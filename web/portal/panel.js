/** A submission as it waits, runs and ends. */
import { badge, card, element, note } from "../dom.js";
import { downloadButton } from "../download.js";
import { figure } from "../figure.js";
import { quantity } from "../format.js";
import { byComponent, totalPower } from "../sections/power.js";
import { timelineOption, timelineRows } from "../timeline.js";
import { drawSections } from "../views.js";
import { api, Refusal } from "./api.js";
import { button, link, noticeboard, outcomeBadge, problem, row, sentence } from "./widgets.js";

/**
 * @typedef {import("./api.js").Job} Job
 * @typedef {import("./editor.js").Editor} Editor
 */

const FIRST_PAUSE_MS = 100;
const PAUSE_MS = 500;
const LONG_PAUSE_MS = 2000;

/** As in "main.c:12", "Main.cs(12" and 'main.py", line 12'. */
const PLACE = /(\w[\w.+-]*\.\w+)(?::|\(|", line | line )(\d+)/g;

/** @param {Job} job */
function progress({ state, stage, run, position = 1, wait_s = 0, message, runs }) {
  const wait = wait_s < 90 ? `${Math.ceil(wait_s)} s` : `${Math.round(wait_s / 60)} min`;
  if (stage === "scheduled") return "Waiting for a node of the cluster.";
  if (state === "queued")
    return `${position > 1 ? `Number ${position}` : "Next"} in the queue, with about ${wait} to wait.`;
  if (stage === "measuring") return `Measuring run ${run}.`;
  if (state === "running") return stage === "compiling" ? "Compiling." : "Starting.";
  return message ? sentence(message) : runs ? "It ran to its end." : "It compiled.";
}

/**
 * Text, in which places in the program's files lead to the editor.
 * @param {string} text
 * @param {Editor} editor
 */
function withPlaces(text, editor) {
  const names = editor.files.map(({ name }) => name);
  /** @type {(string | Node)[]} */
  const parts = [];
  let done = 0;
  for (const { 0: place, 1: name, 2: line, index } of text.matchAll(PLACE)) {
    if (!names.includes(name) || parts.length > 200) continue;
    parts.push(
      text.slice(done, index),
      button(place, () => editor.reveal(name, Number(line)), "place"),
    );
    done = index + place.length;
  }
  return [...parts, text.slice(done)];
}

/**
 * @param {string} title
 * @param {(text: string) => (string | Node)[]} draw
 */
function stream(title, draw) {
  const text = element("pre", { tabIndex: 0, role: "log", ariaLabel: title });
  const node = element("div", { hidden: true }, note(title), text);
  /** @param {string} all */
  const show = (all) => {
    if (all === text.textContent) return;
    const isFollowing = !node.hidden && text.scrollTop + text.clientHeight >= text.scrollHeight - 4;
    text.replaceChildren(...draw(all));
    node.hidden = false;
    if (isFollowing) text.scrollTop = text.scrollHeight;
  };
  return { node, show };
}

/** @param {number} id */
async function livePower(id) {
  const { power, basis } = await api("GET", `jobs/${id}/power`);
  if (!power) return [];
  const timeline = byComponent(power.all);
  const recent_w = totalPower(power.all).slice(-5);
  const now_w = recent_w.reduce((total, watts) => total + watts) / recent_w.length;
  const plot = figure({
    name: `${id}-power`,
    description: "Power so far",
    height: 260,
    option: (canvas) => timelineOption(timeline, { ...canvas, forPaper: true }),
    rows: () => timelineRows(timeline),
  });
  const node = card(`Power now: ${quantity(now_w, "W")} `, plot);
  node.firstElementChild?.append(badge(basis));
  node.classList.add("live");
  return [node];
}

/**
 * @param {Job} job
 * @param {import("./api.js").Session} session
 */
async function results({ id, user, summary }, session) {
  /** @type {[import("../views.js").Page, {jobs: Job[]}]} */
  const [page, { jobs }] = await Promise.all([
    api("GET", `report?jobs=${id}`),
    api("GET", `jobs?before=${id}`),
  ]);
  const last =
    user === session.user.name && jobs.find(({ state, runs }) => state === "done" && runs);
  const json = downloadButton(`joulery-${id}`, "json", () => JSON.stringify(summary, null, 2));
  json.textContent = "Summary (JSON)";
  const actions = element(
    "div",
    { className: "heading" },
    row(
      last && link(`#compare/${last.id},${id}`, `Compare with #${last.id} ${last.title}`, "button"),
    ),
    row(
      note("Download"),
      link(`api/report.html?jobs=${id}`, "Report (HTML)", "button"),
      link(`api/jobs/${id}/power.csv`, "Power (CSV)", "button"),
      json,
    ),
  );
  return [actions, ...drawSections(page)];
}

/**
 * It follows the job for as long as it is on the page, through a restart of the server too.
 * @param {number} id
 * @param {import("./api.js").Session} session
 * @param {Editor} editor
 */
export function jobPanel(id, session, editor) {
  const notices = noticeboard();
  const cancel = button("Cancel", () =>
    notices.attempt(() => api("POST", `jobs/${id}/cancel`).then(() => "")),
  );
  const title = element("h3", {}, `#${id}`);
  const status = element("p", { role: "status" });
  const stdout = stream("Output", (text) => [text]);
  const stderr = stream("Messages", (text) => withPlaces(text, editor));
  const figures = element("div");
  const top = element("div", { className: "heading" }, title, cancel);
  const node = element(
    "div",
    { className: "job" },
    element("section", { className: "card" }, top, status, notices.node, stdout.node, stderr.node),
    figures,
  );

  /** Returns how long there is to wait, or nothing once the job has ended. */
  async function refresh() {
    /** @type {Job} */
    const job = await api("GET", `jobs/${id}`);
    const hasEnded = job.state === "done" || job.state === "failed";
    title.replaceChildren(`#${id} ${job.title} `, outcomeBadge(job.outcome ?? job.state));
    if (status.textContent !== progress(job)) status.textContent = progress(job);
    cancel.hidden = hasEnded;
    stdout.show(job.stdout);
    stderr.show(job.stderr);
    if (hasEnded)
      return figures.replaceChildren(...(job.summary ? await results(job, session) : []));
    const live = job.stage === "measuring" ? await livePower(id) : [];
    if (live.length > 0) figures.replaceChildren(...live);
    return (job.position ?? 0) > 2 ? LONG_PAUSE_MS : PAUSE_MS;
  }

  /** @param {number} most_ms which grows, so that a short job is seen to end at once */
  async function follow(most_ms) {
    const pause_ms = await refresh().catch((error) => {
      const mayPass = error instanceof Refusal && (error.status === 0 || error.status >= 429);
      status.replaceChildren(mayPass ? `${sentence(error.message)} Trying again.` : problem(error));
      cancel.hidden ||= !mayPass;
      return mayPass ? LONG_PAUSE_MS : undefined;
    });
    const again = () => node.isConnected && follow(1.5 * most_ms);
    if (pause_ms) setTimeout(again, Math.min(pause_ms, most_ms));
  }

  follow(FIRST_PAUSE_MS);
  return node;
}
