/** Power against time: the chart that traces, overlays and schedules share. */
import { element, swatch } from "./dom.js";
import { axis } from "./figure.js";
import { multipleFor, quantity } from "./format.js";
import { FONT, seriesColour } from "./theme.js";

/**
 * @typedef {object} Trace power in equal steps of time
 * @property {string} name
 * @property {string} colour
 * @property {number} step_s
 * @property {number} time_s where the last step ends
 * @property {number[]} power_w
 *
 * @typedef {{name: string, spans_s?: number[][]}} Phase
 *
 * @typedef {object} Timeline
 * @property {Trace[]} [stack] areas on top of each other, with the same steps
 * @property {Trace[]} [lines]
 * @property {Phase[]} [phases] shaded behind them
 */

const LANE_HEIGHT = 18;
const MOST_LANES = 4;

/**
 * @param {Trace} trace
 * @param {number[]} heights
 */
function stepLine(trace, heights) {
  const data = heights.map((height, i) => [i * trace.step_s, height]);
  data.push([trace.time_s, heights[heights.length - 1]]);
  return { type: "line", name: trace.name, color: trace.colour, step: "end", symbol: "none", data };
}

/** @param {Trace[]} stack */
function stackedAreas(stack) {
  /** @type {number[]} */
  let tops = [];
  return stack.map((trace, i) => {
    tops = trace.power_w.map((power, step) => power + (tops[step] ?? 0));
    const z = 3 + stack.length - i;
    return { ...stepLine(trace, tops), z, lineStyle: { width: 0 }, areaStyle: { opacity: 1 } };
  });
}

/**
 * Every span of every phase, each in the first lane where it overlaps no other.
 * @param {Phase[]} phases
 */
function laneOut(phases) {
  const spans = phases
    .flatMap(({ name, spans_s = [] }, i) =>
      spans_s.map(([from, to]) => ({ name, from, to, colour: seriesColour(i + 2), lane: 0 })),
    )
    .sort((a, b) => a.from - b.from);
  /** @type {number[]} */
  const ends = [];
  for (const span of spans) {
    const free = ends.findIndex((end) => end <= span.from);
    span.lane = free >= 0 ? free : Math.min(ends.length, MOST_LANES - 1);
    ends[span.lane] = span.to;
  }
  return { spans, lanes: ends.length };
}

/**
 * A named band above the plot for each span, and a tint down over the traces.
 * @param {ReturnType<typeof laneOut>["spans"]} spans
 * @param {import("./theme.js").Theme} theme
 */
function phaseBands(spans, theme) {
  /** @type {(params: any, api: any) => object | undefined} */
  const renderItem = ({ dataIndex, coordSys: plot }, api) => {
    const { name, from, to, colour, lane } = spans[dataIndex];
    const x = Math.max(plot.x, api.coord([from, 0])[0]);
    const width = Math.min(plot.x + plot.width, api.coord([to, 0])[0]) - x;
    if (width < 0) return undefined;
    const y = plot.y - (lane + 1) * LANE_HEIGHT;
    /** @type {(top: number, height: number, opacity: number) => object} */
    const rect = (top, height, opacity) => ({
      type: "rect",
      shape: { x, y: top, width: Math.max(width, 1), height },
      style: { fill: colour, opacity },
    });
    const text = { text: name, x: x + 4, y: y + 3, fill: theme.text, font: `11px ${FONT}` };
    const label = { type: "text", style: { ...text, width: width - 6, overflow: "truncate" } };
    const shapes = [rect(y, LANE_HEIGHT - 2, 0.4), rect(plot.y, plot.height, 0.14)];
    return { type: "group", children: width > 24 ? [...shapes, label] : shapes };
  };
  const data = spans.map((span) => [span.from, 0]);
  return { type: "custom", silent: true, clip: false, z: 40, renderItem, data };
}

/**
 * @param {Trace[]} traces
 * @param {ReturnType<typeof laneOut>["spans"]} spans
 * @param {number} time_s
 */
function readout(traces, spans, time_s) {
  const rows = traces
    .filter((trace) => time_s <= trace.time_s)
    .map(({ name, colour, step_s, power_w }) => {
      const step = Math.min(Math.floor(time_s / step_s + 1e-6), power_w.length - 1);
      return [swatch(colour, name), element("b", {}, quantity(power_w[step], "W"))];
    });
  const during = spans.filter(({ from, to }) => from <= time_s && time_s < to);
  const heading = [`${+time_s.toPrecision(6)} s`, ...during.map((span) => span.name)].join(" · ");
  return element("div", { className: "readout" }, element("p", {}, heading), ...rows.flat());
}

/**
 * @param {import("./theme.js").Theme} theme
 * @param {string} name
 * @param {string} unit
 * @param {number} most
 */
function scaledAxis(theme, name, unit, most) {
  /* Round numbers of seconds are not round in minutes. */
  const [factor, symbol] = unit === "s" && most > 1 ? [1, unit] : multipleFor(most, unit);
  const formatter = (/** @type {number} */ value) => String(+(value / factor).toPrecision(6));
  const axisLabel = { formatter, ...(unit === "s" && { showMaxLabel: false }) };
  return axis(theme, { name: `${name} (${symbol})`, axisLabel });
}

/**
 * @param {import("./theme.js").Theme} theme
 * @param {number} end_s
 */
export function timeAxis(theme, end_s) {
  return { ...scaledAxis(theme, "time", "s", end_s), max: end_s, splitLine: { show: false } };
}

/** @param {import("./figure.js").Canvas} canvas */
export function timeZoom({ theme, zoom, forPaper }) {
  const window = { ...zoom, filterMode: "none" };
  const slider = {
    type: "slider",
    height: 18,
    bottom: 8,
    showDetail: false,
    brushSelect: false,
    borderColor: theme.line,
  };
  return [
    { type: "inside", zoomOnMouseWheel: "ctrl", ...window },
    ...(forPaper ? [] : [{ ...slider, ...window }]),
  ];
}

/**
 * @param {Timeline} timeline
 * @param {import("./figure.js").Canvas} canvas
 */
export function timelineOption({ stack = [], lines = [], phases = [] }, canvas) {
  const { theme, forPaper } = canvas;
  const traces = [...stack, ...lines];
  const series = [
    ...stackedAreas(stack),
    ...lines.map((line) => ({ ...stepLine(line, line.power_w), lineStyle: { width: 1.3 } })),
  ];
  const end_s = Math.max(...traces.map((trace) => trace.time_s));
  const top_w = Math.max(...series.map(({ data }) => Math.max(...data.map((point) => point[1]))));
  const { spans, lanes } = laneOut(phases);
  const legendWidth = traces.reduce((width, trace) => width + 30 + 6.5 * trace.name.length, 0);
  const top = 14 + 22 * Math.ceil(legendWidth / canvas.width) + lanes * LANE_HEIGHT;
  return {
    grid: { left: 52, right: 12, top, bottom: forPaper ? 44 : 78 },
    legend: { data: traces.map((trace) => trace.name) },
    xAxis: timeAxis(theme, end_s),
    yAxis: { ...scaledAxis(theme, "power", "W", top_w), min: 0, nameGap: 38 },
    dataZoom: timeZoom(canvas),
    tooltip: {
      trigger: "axis",
      formatter: (/** @type {any[]} */ [point]) => readout(traces, spans, point.axisValue),
    },
    series: [...series, phaseBands(spans, theme)],
  };
}

/**
 * The same data as a tidy table.
 * @param {Timeline} timeline
 * @returns {import("./download.js").Rows}
 */
export function timelineRows({ stack = [], lines = [] }) {
  const rows = [...stack, ...lines].flatMap(({ name, step_s, time_s, power_w }) =>
    power_w.map((power, i) => [name, i * step_s, Math.min((i + 1) * step_s, time_s), power]),
  );
  return [["series", "start_s", "end_s", "power_w"], ...rows];
}
