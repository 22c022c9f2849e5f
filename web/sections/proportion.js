/** A machine's power against its load, beside that of a machine that is in proportion. */
import { card, note, table } from "../dom.js";
import { axis, figure } from "../figure.js";
import { quantity } from "../format.js";
import { seriesColour } from "../theme.js";

/**
 * @typedef {object} Machine
 * @property {string} name
 * @property {number} peak_w
 * @property {number} dynamic_range
 * @property {number} proportionality
 * @property {{load: number, power_w: number, gap: number}[]} levels
 */

/** @param {number} part */
const percent = (part) => `${(100 * part).toFixed(1)}%`;

/**
 * @param {Machine} machine
 * @param {import("../figure.js").Canvas} canvas
 */
function curves({ levels, peak_w }, { theme }) {
  return {
    legend: {},
    tooltip: { trigger: "axis", valueFormatter: (/** @type {number} */ w) => quantity(w, "W") },
    grid: { top: 36, left: 56, right: 16, bottom: 44 },
    xAxis: axis(theme, { name: "Load (%)", max: 100 }),
    yAxis: axis(theme, { name: "Power (W)", nameGap: 42 }),
    series: [
      {
        name: "power",
        type: "line",
        color: seriesColour(0),
        data: levels.map(({ load, power_w }) => [100 * load, power_w]),
      },
      {
        name: "in proportion",
        type: "line",
        color: theme.faint,
        symbol: "none",
        lineStyle: { type: "dashed" },
        data: levels.map(({ load }) => [100 * load, load * peak_w]),
      },
    ],
  };
}

/** @param {Machine} machine */
export function proportion(machine) {
  const { levels } = machine;
  return card(
    machine.name,
    note(
      `Dynamic range ${percent(machine.dynamic_range)}. Energy proportionality `,
      `${machine.proportionality.toFixed(3)}, where the dashed line has 1 and a constant power 0.`,
    ),
    figure({
      name: "proportion",
      description: "Power against load",
      height: 340,
      option: (canvas) => curves(machine, canvas),
      rows: () => [["load", "power_w", "gap"], ...levels.map((l) => [l.load, l.power_w, l.gap])],
    }),
    table(
      ["Load", "Power", "Gap"],
      levels.map((l) => [percent(l.load), quantity(l.power_w, "W"), percent(l.gap)]),
      "rrr",
    ),
  );
}
