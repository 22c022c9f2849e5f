/** Power in each interval of OpenMP and MPI, for one run or for several side by side. */
import { card, element, note, swatch } from "./dom.js";
import { axis, figure } from "./figure.js";
import { quantity } from "./format.js";
import { seriesColour } from "./theme.js";

/**
 * @typedef {{time_s: number, energy_j: number, range_j: number[], split?: string}} Figures
 * @typedef {{label: string, intervals?: Record<string, Figures>}} Side
 */

export const BY_TIME =
  "the samples could not tell its power from that of the rest, so it is split by time.";

/** @param {Figures | undefined} figures */
const powers = (figures) =>
  figures && [figures.energy_j, ...figures.range_j].map((energy) => energy / figures.time_s);

/**
 * A line through each bar, over its range.
 * @param {(number[] | undefined)[]} values
 * @param {number} offset from the middle of the group, in bars
 * @param {number} count of bars in a group
 * @param {string} colour
 */
function whiskers(values, offset, count, colour) {
  /** @type {(params: any, api: any) => object | undefined} */
  const renderItem = ({ dataIndex: i, coordSys: plot }, api) => {
    if (!values[i]) return undefined;
    const [[x1, middle], [x2]] = values[i].slice(1).map((power) => api.coord([power, i]));
    const y = middle + (offset * 0.7 * api.size([0, 1])[1]) / count;
    const shape = { x1, x2: Math.min(x2, plot.x + plot.width), y1: y, y2: y };
    return { type: "line", shape, style: { stroke: colour } };
  };
  return { type: "custom", silent: true, z: 10, renderItem, data: values.map((_, i) => [0, i]) };
}

/** @param {Side[]} all */
export function powerByInterval(all) {
  const sides = all.flatMap(({ label, intervals }, i) =>
    intervals ? { label, intervals, colour: seriesColour(i) } : [],
  );
  const names = [...new Set(sides.flatMap((side) => Object.keys(side.intervals)))];
  if (names.length < 2) return null;
  const figures = sides.flatMap((side) => Object.values(side.intervals));

  /** @param {{dataIndex: number}[]} points */
  const formatter = ([{ dataIndex: i }]) => {
    const rows = sides.flatMap(({ label, colour, intervals: { [names[i]]: own } }) => {
      if (!own) return [];
      const text = `${quantity(own.energy_j / own.time_s, "W")} for ${quantity(own.time_s, "s")}`;
      return [swatch(colour, label), element("b", {}, text)];
    });
    return element("div", { className: "readout" }, element("p", {}, names[i]), ...rows);
  };
  const chart = figure({
    name: "intervals",
    description: "Power in each interval",
    height: 90 + names.length * (12 + 16 * sides.length),
    option: ({ theme }) => ({
      grid: { left: 0, right: 16, top: 32, bottom: 44 },
      legend: sides.length > 1 ? { data: sides.map((side) => side.label) } : undefined,
      tooltip: { trigger: "axis", axisPointer: { type: "none" }, formatter },
      xAxis: axis(theme, {
        name: "power (W)",
        max: (/** @type {{max: number}} */ { max }) => +(1.5 * max).toPrecision(2),
      }),
      yAxis: axis(theme, {
        type: "category",
        inverse: true,
        data: names,
        axisLabel: { color: theme.text },
      }),
      series: sides.flatMap(({ label, intervals, colour }, i) => {
        const values = names.map((name) => powers(intervals[name]));
        const data = names.map((name, row) => {
          return {
            value: values[row]?.[0],
            itemStyle: { opacity: intervals[name]?.split ? 0.4 : 1 },
          };
        });
        return [
          { type: "bar", name: label, color: colour, barGap: 0, barCategoryGap: "30%", data },
          whiskers(values, i - (sides.length - 1) / 2, sides.length, theme.text),
        ];
      }),
    }),
    rows: () => [
      ["run", "interval", "time_s", "energy_j", "power_w", "low_w", "high_w", "split"],
      ...sides.flatMap(({ label, intervals }) =>
        Object.entries(intervals).map(([name, own]) => {
          return [label, name, own.time_s, own.energy_j, ...(powers(own) ?? []), own.split];
        }),
      ),
    ],
  });
  return card(
    "Power by interval",
    chart,
    note(
      "The power with every thread in that interval, and its range.",
      figures.some((own) => own.split) && ` Where a bar is pale, ${BY_TIME}`,
    ),
  );
}
