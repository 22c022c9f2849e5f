/** The settings that a search tried, as two plots of their energy. */
import { card, element, note } from "./dom.js";
import { axis, figure } from "./figure.js";
import { multipleFor, quantity } from "./format.js";
import { seriesColour } from "./theme.js";

/**
 * @typedef {object} Point
 * @property {string} label
 * @property {Record<string, string>} settings
 * @property {number} time_s
 * @property {number} energy_j
 * @property {number} runs
 * @property {boolean} is_best
 * @property {boolean} is_default
 * @property {boolean} is_pareto
 */

/**
 * @param {Point[]} points from the fastest
 * @param {"time" | "rank"} across
 * @param {import("./figure.js").Canvas} canvas
 */
function option(points, across, { theme }) {
  const [joules, energyUnit] = multipleFor(points[0].energy_j, "J");
  const [seconds, timeUnit] = multipleFor(points[0].time_s, "s");
  const data = points.map((point, i) => ({
    point,
    value: [across === "time" ? point.time_s / seconds : i + 1, point.energy_j / joules],
  }));
  /** @type {(name: string, key: keyof Point | null, color: string, symbolSize: number, joins: boolean) => object} */
  const series = (name, key, color, symbolSize, joins) => ({
    type: "line",
    name,
    color,
    symbolSize,
    symbol: key === "is_default" ? "diamond" : "circle",
    lineStyle: { width: joins ? 1.5 : 0 },
    data: data.filter(({ point }) => !key || point[key]),
  });
  /** @param {{data: {point: Point}}} item */
  const formatter = ({ data: { point } }) =>
    element(
      "div",
      {},
      element("b", {}, `${quantity(point.energy_j, "J")} in ${quantity(point.time_s, "s")}`),
      ...Object.entries(point.settings).map(([name, value]) =>
        element("div", {}, value && `${name}=${value}`),
      ),
    );
  const xAxis =
    across === "time"
      ? { name: `time (${timeUnit})`, scale: true }
      : { name: "settings, sorted by time", min: 1, max: points.length, minInterval: 1 };
  return {
    legend: {},
    tooltip: { trigger: "item", formatter },
    grid: { top: 40, left: 60, right: 20, bottom: 44 },
    xAxis: axis(theme, xAxis),
    yAxis: axis(theme, { name: `energy (${energyUnit})`, nameGap: 44, scale: true }),
    series: [
      series("tried", null, theme.faint, 6, across === "rank"),
      series("Pareto front", "is_pareto", seriesColour(0), 8, across === "time"),
      series("default", "is_default", seriesColour(1), 16, false),
      series("best", "is_best", seriesColour(2), 12, false),
    ],
  };
}

/**
 * @param {Point[]} points
 * @param {"time" | "rank"} across
 */
export function pointsFigure(points, across) {
  const names = Object.keys(points[0].settings);
  return figure({
    name: `energy-by-${across}`,
    description: `The energy of each setting against its ${across}`,
    height: 340,
    option: (canvas) => option(points, across, canvas),
    rows: () => [
      [...names, "time_s", "energy_j", "runs", "pareto"],
      ...points.map(({ settings, time_s, energy_j, runs, is_pareto }) => {
        return [...names.map((name) => settings[name]), time_s, energy_j, runs, +is_pareto];
      }),
    ],
  });
}

/** @param {Point[]} points */
export function energyByRank(points) {
  return (
    points.length > 2 &&
    card(
      "Energy, from the fastest setting to the slowest",
      pointsFigure(points, "rank"),
      note("Wherever the line falls, a slower setting used less energy than a faster one."),
    )
  );
}
