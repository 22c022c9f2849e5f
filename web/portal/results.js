/** A sortable table of submissions, from which some can be chosen and compared. */
import { badge, element, note } from "../dom.js";
import { quantity } from "../format.js";
import { button, link, outcomeBadge } from "./widgets.js";

/**
 * @typedef {Record<string, any>} Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} key what it is sorted by
 * @property {(row: Row) => import("../dom.js").Child} [draw] for a row that has the key
 * @property {boolean} [isNumber]
 */

const SHOWN_AT_ONCE = 300;
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const ALPHABET = new Intl.Collator(undefined, { numeric: true });

/** @type {(title: string, key: string, unit: string) => Column} */
const figure = (title, key, unit) => ({
  title,
  key,
  draw: (row) => quantity(row[key], unit),
  isNumber: true,
});

/** @type {Column[]} */
export const JOB_COLUMNS = [
  {
    title: "Submission",
    key: "title",
    draw: ({ id, title }) => link(`#job/${id}`, `#${id} ${title}`),
  },
  { title: "Language", key: "language" },
  { title: "Submitted", key: "submitted_s", draw: (row) => WHEN.format(1000 * row.submitted_s) },
  { title: "Outcome", key: "outcome", draw: (row) => outcomeBadge(row.outcome) },
  figure("Time", "time_s", "s"),
  figure("Power", "job_power_w", "W"),
  figure("Energy", "job_energy_j", "J"),
  { title: "Basis", key: "basis", draw: (row) => badge(row.basis) },
];

/**
 * Rows that lack the key come last either way.
 * @param {string} key
 * @param {number} sign
 * @returns {(a: Row, b: Row) => number}
 */
function order(key, sign) {
  return ({ [key]: a }, { [key]: b }) => {
    if (a === undefined || b === undefined)
      return Number(a === undefined) - Number(b === undefined);
    return sign * (typeof a === "number" ? a - b : ALPHABET.compare(a, b));
  };
}

export class ResultsTable {
  /** @type {Row[]} */
  #rows = [];
  /** @type {Set<number>} */
  chosen = new Set();
  #sorting = { key: "", sign: 1 };
  #shown = SHOWN_AT_ONCE;
  #body = element("tbody");
  #more = button("Show more", () => this.#draw((this.#shown += SHOWN_AT_ONCE)));
  #empty = note("There is nothing here yet.");
  #columns;
  compare = button(
    "Compare",
    () => (location.hash = `compare/${[...this.chosen].sort((a, b) => a - b)}`),
    "primary",
  );

  /** @param {Column[]} columns */
  constructor(columns) {
    this.#columns = columns;
    const headings = columns.map(({ title, key, isNumber }) => {
      const cell = element("th", { className: isNumber ? "r" : "", scope: "col" });
      const sort = () => {
        this.#sorting = { key, sign: cell.ariaSort === "ascending" ? -1 : 1 };
        for (const other of headings) other.ariaSort = null;
        cell.ariaSort = this.#sorting.sign > 0 ? "ascending" : "descending";
        this.#draw(SHOWN_AT_ONCE);
      };
      cell.append(button(title, sort));
      return cell;
    });
    const head = element("tr", {}, element("th", { ariaLabel: "Choose" }), ...headings);
    const table = element("table", {}, element("thead", {}, head), this.#body);
    const scroll = element("div", { className: "scroll" }, table);
    this.node = element("div", { className: "card results" }, scroll, this.#empty, this.#more);
    this.compare.title = "Tick two or more submissions that were measured";
  }

  /** @param {Row[]} rows */
  load(rows) {
    this.#rows = rows;
    this.chosen.clear();
    this.#draw(SHOWN_AT_ONCE);
  }

  /** @param {Row} row */
  #tick({ id }) {
    const box = element("input", {
      type: "checkbox",
      checked: this.chosen.has(id),
      ariaLabel: `Choose #${id}`,
    });
    box.onchange = () => {
      this.chosen[box.checked ? "add" : "delete"](id);
      this.compare.disabled = this.chosen.size < 2;
    };
    return box;
  }

  /** @param {number} most */
  #draw(most) {
    const { key: sortKey, sign } = this.#sorting;
    const rows = this.#rows
      .sort(order(sortKey, sign))
      .slice(0, (this.#shown = most))
      .map((row) => {
        const cells = this.#columns.map(({ key, draw, isNumber }) =>
          element(
            "td",
            { className: isNumber ? "r" : "" },
            key in row && (draw?.(row) ?? row[key]),
          ),
        );
        return element("tr", {}, element("td", {}, row.id && this.#tick(row)), ...cells);
      });
    this.#body.replaceChildren(...rows);
    this.#more.hidden = this.#rows.length <= most;
    this.#empty.hidden = rows.length > 0;
    this.compare.disabled = this.chosen.size < 2;
  }
}
