/** The document of `joulery compare`. */
import { energyBars } from "../bars.js";
import { badge, card, element, flagList, note, table } from "../dom.js";
import { signedPercent, withMargin } from "../format.js";
import { powerByInterval } from "../intervals.js";
import { componentColour } from "../theme.js";

/**
 * @typedef {{mean: number, ci95?: number[], change_percent?: number, verdict?: string}} Cell
 * @typedef {{group: string, name: string, kind?: string, unit: string, sides: (Cell | null)[]}} Row
 * @typedef {{name: string, sentence?: string, pattern?: {sentence: string}}} Verdict
 * @typedef {import("../intervals.js").Side & Verdict} Side
 */

/** @param {Cell | null} cell */
function change(cell) {
  if (cell?.change_percent === undefined) return "";
  const suffix = cell.verdict === "same" ? " noise" : "";
  return badge(signedPercent(cell.change_percent) + suffix, cell.verdict);
}

/** @param {Row} row */
function tableRow({ group, name, kind, unit, sides }) {
  const prefix = group !== "total" && element("span", { className: "note" }, `${kind ?? group} `);
  const cells = sides.flatMap((cell, i) => [
    cell ? withMargin(cell.mean, cell.ci95, unit) : "–",
    ...(i > 0 ? [change(cell)] : []),
  ]);
  return [element("span", {}, prefix, name), ...cells];
}

/** @param {{sides: Side[], rows: Row[], flags: {message: string}[]}} section */
export function comparison({ sides, rows, flags }) {
  const layers = rows
    .filter((row) => row.group === "component")
    .map(({ name, sides: cells }) => {
      return { name, colour: componentColour(name), energy_j: cells.map((cell) => cell?.mean) };
    });
  const labels = sides.map(({ label, name }) => `${label}: ${name}`);
  const headings = sides.flatMap(({ label }, i) => (i > 0 ? [label, "against A"] : [label]));
  const verdicts = sides
    .slice(1)
    .map(({ sentence, pattern }) =>
      element("p", { className: "verdict" }, sentence, pattern && ` ${pattern.sentence}`),
    );
  return element(
    "div",
    {},
    ...verdicts,
    flagList(flags),
    card(
      "Side by side",
      energyBars("comparison", labels, layers),
      table(["", ...headings], rows.map(tableRow), "l".padEnd(headings.length + 1, "r")),
      note("Means have 95% intervals. A change is coloured only if it stands out from the noise."),
    ),
    powerByInterval(sides),
  );
}
