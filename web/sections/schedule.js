/** One simulation: its power against the budget, and which jobs held the nodes. */
import { card, element, note, swatch } from "../dom.js";
import { axis, figure } from "../figure.js";
import { multipleFor, quantity } from "../format.js";
import { seriesColour } from "../theme.js";

/**
 * @typedef {[string, number, number, number, number]} Stretch job, start, end, nodes and cap
 * @typedef {{from_s: number, to_s: number, is_whole: boolean, stretches: Stretch[]}} Schedule
 * @typedef {{step_s: number, mean_w: number[], peak_w: number[], budget_w: number[]}} Power
 */

const DAY_S = 86400;
const GRID = { top: 12, left: 68, right: 16, bottom: 44 };

/**
 * A log lasts for days, so times are given to the chart in a unit that suits them.
 * @param {number} from_s
 * @param {number} to_s
 */
function timeScale(from_s, to_s) {
  const [unit_s, symbol] =
    to_s - from_s > 3 * DAY_S ? [DAY_S, "d"] : multipleFor(to_s - from_s, "s");
  const axisLabel = { showMinLabel: from_s === 0, showMaxLabel: false };
  const xAxis = { name: `time (${symbol})`, min: from_s / unit_s, max: to_s / unit_s, axisLabel };
  return { unit_s, xAxis };
}

/** @param {Power} power */
function powerFigure({ step_s, mean_w, peak_w, budget_w }) {
  const { unit_s, xAxis } = timeScale(0, step_s * mean_w.length);
  /** @param {number} power_w */
  const watts = (power_w) => quantity(power_w, "W");
  /** @type {(name: string, colour: number, values: number[]) => object} */
  const line = (name, colour, values) => {
    const data = values.map((value, i) => [(i * step_s) / unit_s, value]);
    const style = { step: "end", symbol: "none", lineStyle: { width: 1.3 } };
    return { type: "line", name, color: seriesColour(colour), data, ...style };
  };
  return figure({
    name: "power-and-budget",
    description: "Power against the budget",
    height: 260,
    option: ({ theme }) => ({
      legend: {},
      tooltip: { trigger: "axis", valueFormatter: watts },
      grid: { ...GRID, top: 36 },
      xAxis: axis(theme, xAxis),
      yAxis: axis(theme, { min: 0, axisLabel: { formatter: watts } }),
      series: [
        { ...line("mean", 0, mean_w), areaStyle: { opacity: 0.5 } },
        line("peak", 1, peak_w),
        ...(budget_w.length > 0 ? [line("budget", 4, budget_w)] : []),
      ],
    }),
    rows: () => [
      ["start_s", "mean_w", "peak_w", "budget_w"],
      ...mean_w.map((mean, i) => [i * step_s, mean, peak_w[i], budget_w[i] ?? ""]),
    ],
  });
}

/**
 * Nodes have no identity in a simulation, so jobs are stacked, with the earliest at the bottom.
 * Gives each stretch's outline, in seconds and nodes.
 * @param {Schedule} schedule
 */
function outlines({ from_s, to_s, stretches }) {
  /** @type {Map<string, number>} */
  const firsts = new Map();
  for (const [job, start] of stretches) firsts.set(job, Math.min(start, firsts.get(job) ?? start));
  const bounds = stretches.flatMap(([, start, end]) => [start, end]);
  const inside = bounds.filter((time) => time > from_s && time < to_s);
  const times = [...new Set([from_s, to_s, ...inside])].sort((a, b) => a - b);
  const heights = times.map(() => 0);
  const order = [...stretches].sort(
    ([a], [b]) => Number(firsts.get(a)) - Number(firsts.get(b)) || a.localeCompare(b),
  );
  return order.map((stretch) => {
    const [, start, end, nodes] = stretch;
    /** @type {number[][]} */
    const floor = [];
    for (let i = 0; i + 1 < times.length && times[i] < end; i++) {
      if (times[i] < start) continue;
      if (floor[floor.length - 1]?.[1] === heights[i]) floor.pop();
      else floor.push([times[i], heights[i]]);
      floor.push([times[i + 1], heights[i]]);
      heights[i] += nodes;
    }
    return { stretch, points: [...floor, ...floor.map(([x, y]) => [x, y + nodes]).reverse()] };
  });
}

/**
 * From blue at the lowest cap to orange at the highest.
 * @param {number[]} caps in rising order
 * @param {number} cap
 */
function capColour(caps, cap) {
  const part = caps.length > 1 ? caps.indexOf(cap) / (caps.length - 1) : 0;
  return `hsl(${Math.round(215 - 185 * part)}, 62%, 55%)`;
}

/**
 * @param {Schedule} schedule
 * @param {number} nodes
 * @param {number[]} caps
 */
function scheduleFigure(schedule, nodes, caps) {
  const shapes = outlines(schedule);
  const { unit_s, xAxis } = timeScale(schedule.from_s, schedule.to_s);
  /** @param {{dataIndex: number}} item */
  const describe = ({ dataIndex }) => {
    const [job, start, end, size, cap] = shapes[dataIndex].stretch;
    return element(
      "span",
      {},
      `job ${job}: ${size} nodes at ${cap} W, ${quantity(end - start, "s")}`,
    );
  };
  /** @param {import("../figure.js").Canvas} canvas */
  const option = ({ theme }) => ({
    tooltip: { formatter: describe },
    grid: GRID,
    xAxis: axis(theme, xAxis),
    yAxis: axis(theme, { name: "nodes", nameGap: 52, min: 0, max: nodes }),
    series: {
      type: "custom",
      progressive: 0,
      data: shapes.map(() => [schedule.from_s / unit_s, 0]),
      /** @type {(item: {dataIndex: number}, api: any) => object} */
      renderItem: ({ dataIndex }, api) => {
        const { stretch, points } = shapes[dataIndex];
        return {
          type: "polygon",
          shape: { points: points.map(([x, y]) => api.coord([x / unit_s, y])) },
          style: { fill: capColour(caps, stretch[4]), stroke: theme.paper, lineWidth: 0.3 },
        };
      },
    },
  });
  return figure({
    name: "schedule",
    description: "The nodes that each job held, and its cap",
    height: 320,
    option,
    rows: () => [["job", "start_s", "end_s", "nodes", "cap_w"], ...schedule.stretches],
  });
}

/** @param {{name: string, nodes: number, power: Power, schedule: Schedule}} section */
export function schedule({ name, nodes, power, schedule: jobs }) {
  const caps = [...new Set(jobs.stretches.map((stretch) => stretch[4]))].sort((a, b) => a - b);
  return card(
    name,
    powerFigure(power),
    scheduleFigure(jobs, nodes, caps),
    note(
      ...caps.flatMap((cap) => [swatch(capColour(caps, cap), `${cap} W`), "\u2003"]),
      "Each band is a job, coloured by its cap.",
      !jobs.is_whole && " This is the middle of the log; --export-csv has all of it.",
    ),
  );
}
