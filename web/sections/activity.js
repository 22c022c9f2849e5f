/** What the machine was doing, in small plots on the same time axis as its power. */
import { card, element, note, swatch } from "../dom.js";
import { axis, figure } from "../figure.js";
import { multipleFor, quantity } from "../format.js";
import { seriesColour } from "../theme.js";
import { timeAxis, timeZoom } from "../timeline.js";

/**
 * @typedef {object} ActivitySection
 * @property {string} id
 * @property {number} step_s
 * @property {number} time_s
 * @property {number} nodes
 * @property {Record<string, (number | null)[]>} series
 *
 * @typedef {{name: string, label: string, colour: string, values: (number | null)[]}} Line
 * @typedef {{title: string, unit: string, most: number, lines: Line[]}} Panel
 */

const PANEL_HEIGHT = 64;
const TITLE_HEIGHT = 34;
const FOOT_HEIGHT = 78;

/**
 * A pattern's group, if it has one, is the label of the line.
 * @type {[string, string, RegExp][]}
 */
const PANELS = [
  ["CPU use", "%", /^cpu_percent$/],
  ["CPU clock", "MHz", /^cpu_mhz$/],
  ["CPU temperature", "°C", /^cpu_temperature_c$/],
  ["Memory", "B", /^memory_used_bytes$/],
  ["GPU use", "%", /^(gpu.+)\/busy_percent$/],
  ["GPU memory", "B", /^(gpu.+)\/memory_bytes$/],
  ["Disk", "B/s", /^disk_(.+)_bytes_per_s$/],
  ["Network", "B/s", /^net_(.+)_bytes_per_s$/],
];

/**
 * A panel in which nothing ever happened is left out, unless that is itself news.
 * @param {ActivitySection["series"]} series
 * @returns {Panel[]}
 */
function panelsOf(series) {
  return PANELS.flatMap(([title, unit, pattern]) => {
    const lines = Object.entries(series)
      .filter(([name, values]) => pattern.test(name) && values.some((value) => value !== null))
      .map(([name, values], i) => {
        return { name, label: pattern.exec(name)?.[1] ?? "", colour: seriesColour(i), values };
      });
    const highest = Math.max(0, ...lines.map(({ values }) => Math.max(...values.map(Number))));
    const most = unit === "%" ? 100 : highest;
    return lines.length > 0 && most > 0 ? [{ title, unit, most, lines }] : [];
  });
}

/**
 * @param {Panel[]} panels
 * @param {number} step
 * @param {number} time_s
 */
function readout(panels, step, time_s) {
  const rows = panels.flatMap(({ title, unit, lines }) =>
    lines.flatMap(({ label, colour, values }) => {
      const value = values[Math.min(step, values.length - 1)];
      const name = swatch(colour, `${title} ${label}`);
      return value === null ? [] : [name, element("b", {}, quantity(value, unit))];
    }),
  );
  return element("div", { className: "readout" }, element("p", {}, `${time_s} s`), ...rows);
}

/**
 * @param {Panel} panel
 * @param {number} gridIndex
 * @param {import("../theme.js").Theme} theme
 */
function valueAxis({ title, unit, most }, gridIndex, theme) {
  const [factor, symbol] = multipleFor(most, unit);
  return axis(theme, {
    gridIndex,
    name: `${title} (${symbol})`,
    nameLocation: "end",
    nameGap: 10,
    nameTextStyle: { color: theme.text, align: "left" },
    min: 0,
    ...(unit === "%" && { max: 100 }),
    splitNumber: 2,
    axisLabel: { formatter: (/** @type {number} */ value) => +(value / factor).toPrecision(6) },
  });
}

/**
 * @param {ActivitySection} section
 * @param {Panel[]} panels
 * @param {import("../figure.js").Canvas} canvas
 */
function option({ step_s, time_s }, panels, canvas) {
  const { theme } = canvas;
  const top = (/** @type {number} */ i) => TITLE_HEIGHT + i * (TITLE_HEIGHT + PANEL_HEIGHT);
  return {
    grid: panels.map((_, i) => ({ left: 52, right: 12, top: top(i), height: PANEL_HEIGHT })),
    legend: panels.map(({ lines }, i) => {
      return { data: lines.map(({ label }) => label).filter(Boolean), top: top(i) - 26, left: 190 };
    }),
    xAxis: panels.map((_, gridIndex) => {
      return { ...timeAxis(theme, time_s), gridIndex, show: gridIndex === panels.length - 1 };
    }),
    yAxis: panels.map((panel, i) => valueAxis(panel, i, theme)),
    dataZoom: timeZoom(canvas).map((zoom) => ({ ...zoom, xAxisIndex: [...panels.keys()] })),
    tooltip: {
      trigger: "axis",
      formatter: (/** @type {any[]} */ [{ axisValue }]) =>
        readout(panels, Math.floor(axisValue / step_s + 1e-6), axisValue),
    },
    series: panels.flatMap(({ lines }, i) =>
      lines.map(({ label, colour, values }) => ({
        type: "line",
        name: label,
        color: colour,
        step: "end",
        symbol: "none",
        lineStyle: { width: 1.5 },
        xAxisIndex: i,
        yAxisIndex: i,
        data: [...values, values[values.length - 1]].map((value, step) => {
          return [Math.min(step * step_s, time_s), value ?? values[step - 1] ?? null];
        }),
      })),
    ),
  };
}

/** @param {ActivitySection} section */
export function activity(section) {
  const { id, step_s, time_s, nodes, series } = section;
  const panels = panelsOf(series);
  if (panels.length === 0) return null;
  const rows = Object.entries(series).flatMap(([name, values]) =>
    values.map((value, i) => [name, i * step_s, Math.min((i + 1) * step_s, time_s), value ?? ""]),
  );
  return card(
    "Activity",
    figure({
      name: `${id}-activity`,
      description: "The machine's activity over time",
      height: panels.length * (TITLE_HEIGHT + PANEL_HEIGHT) + FOOT_HEIGHT,
      option: (canvas) => option(section, panels, canvas),
      rows: () => [["series", "start_s", "end_s", "value"], ...rows],
    }),
    note(
      nodes > 1 ? `The mean of ${nodes} whole nodes, ` : "The whole node, ",
      `in steps of ${quantity(step_s, "s")}.`,
    ),
  );
}
