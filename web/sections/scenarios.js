/** The results of `joulery sim` side by side, and the spread of their waits. */
import { card, note, table } from "../dom.js";
import { axis, figure } from "../figure.js";
import { quantity } from "../format.js";
import { seriesColour } from "../theme.js";

const J_PER_WH = 3600;

/** @typedef {Record<string, any>} Result */

/** @type {[string, string, (value: number, result: Result) => string][]} */
const COLUMNS = [
  ["Jobs", "jobs", String],
  ["Dropped", "dropped", String],
  ["Mean wait", "mean_wait_s", (s) => quantity(s, "s")],
  ["Longest", "max_wait_s", (s) => quantity(s, "s")],
  ["Mean response", "mean_response_s", (s) => quantity(s, "s")],
  ["Longest", "max_response_s", (s) => quantity(s, "s")],
  ["Energy", "energy_j", (j) => quantity(j / J_PER_WH, "Wh")],
  ["Peak", "peak_power_w", (w) => quantity(w, "W")],
  ["Cost", "cost", (cost, { currency = "" }) => quantity(cost, currency)],
  ["Carbon", "carbon_g", (g) => quantity(g, "g")],
];

/** @param {{results: Result[], n_charted: number}} section */
export function scenarios({ results, n_charted }) {
  const columns = COLUMNS.filter(([, key]) => results.some((result) => key in result));
  const rows = results.map((result) => [
    result.name,
    ...columns.map(([, key, show]) => (key in result ? show(result[key], result) : "–")),
  ]);
  return card(
    "Results",
    table(["", ...columns.map(([title]) => title)], rows, "l".padEnd(columns.length + 1, "r")),
    note(
      "All figures are simulated. A busy node counts its cap and the base power.",
      n_charted < results.length && ` The first ${n_charted} are charted below.`,
    ),
  );
}

/** @param {{cases: {name: string, percentiles_s: number[]}[]}} section */
export function waits({ cases }) {
  const keys = cases.map(({ name }, i) => ({ name, colour: seriesColour(i) }));
  /** @param {number} value */
  const time = (value) => quantity(value, "s");
  return card(
    "The spread of waits",
    figure({
      name: "waits",
      description: "The wait at each percentile of the jobs",
      height: 340,
      option: ({ theme }) => ({
        legend: {},
        tooltip: { trigger: "axis", renderMode: "richText", valueFormatter: time },
        grid: { top: 16 + 24 * Math.ceil(cases.length / 2), left: 76, right: 16, bottom: 44 },
        xAxis: axis(theme, { name: "jobs that waited no longer (%)", max: 100 }),
        yAxis: axis(theme, { type: "log", min: 1, axisLabel: { formatter: time } }),
        series: cases.map(({ percentiles_s }, i) => ({
          type: "line",
          name: keys[i].name,
          color: keys[i].colour,
          symbol: "none",
          data: percentiles_s.map((wait_s, percent) => [percent, Math.max(wait_s, 1)]),
        })),
      }),
      rows: () => [
        ["name", "percentile", "wait_s"],
        ...cases.flatMap(({ name, percentiles_s }) => percentiles_s.map((s, i) => [name, i, s])),
      ],
    }),
    note("Waits below a second are drawn as one second."),
  );
}
