/** A run's power over time, stacked by component or by node. */
import { card, note } from "../dom.js";
import { figure } from "../figure.js";
import { quantity, sum } from "../format.js";
import { componentColour, seriesColour } from "../theme.js";
import { timelineOption, timelineRows } from "../timeline.js";

/**
 * @typedef {object} Curve
 * @property {string} name
 * @property {number} step_s
 * @property {number} time_s
 * @property {Record<string, number[]>} components
 * @property {number[]} peak_w
 *
 * @typedef {import("../timeline.js").Timeline} Timeline
 * @typedef {{id: string, all: Curve, nodes?: Curve[], phases?: Timeline["phases"]}} PowerSection
 */

const MOST_BANDS = 7;
const PEAK_COLOUR = "#d9534f";

/** @param {Curve} curve */
export function totalPower({ components, peak_w }) {
  return peak_w.map((_, step) => sum(Object.values(components).map((values) => values[step])));
}

/**
 * The peak is drawn only where the means hide something.
 * @param {Curve} curve
 * @returns {Timeline}
 */
export function byComponent(curve) {
  const { step_s, time_s } = curve;
  const stack = Object.entries(curve.components).map(([name, power_w]) => {
    return { name, colour: componentColour(name), step_s, time_s, power_w };
  });
  const means = totalPower(curve);
  const power_w = curve.peak_w.map((peak, step) => Math.max(peak, means[step]));
  const hidesPeaks = step_s > 0.02 && power_w.some((peak, step) => peak > 1.02 * means[step]);
  const peak = { name: "peak", colour: PEAK_COLOUR, step_s, time_s, power_w };
  return { stack, lines: hidesPeaks ? [peak] : [] };
}

/**
 * Beyond a few nodes, neighbours share a band.
 * @param {Curve[]} nodes
 * @returns {Timeline}
 */
function byNode(nodes) {
  const size = Math.ceil(nodes.length / MOST_BANDS);
  const stack = Array.from({ length: Math.ceil(nodes.length / size) }, (_, band) => {
    const group = nodes.slice(band * size, (band + 1) * size);
    const [{ name, step_s, time_s }] = group;
    const totals = group.map(totalPower);
    return {
      name: group.length > 1 ? `${name} to ${group[group.length - 1].name}` : name,
      colour: seriesColour(band),
      step_s,
      time_s,
      power_w: totals[0].map((_, step) => sum(totals.map((total) => total[step]))),
    };
  });
  return { stack };
}

/** @param {PowerSection} section */
export function power({ id, all, nodes = [], phases }) {
  /** @type {{name: string, make: () => Timeline}[]} */
  const choices = [
    { name: "All nodes, by component", make: () => byComponent(all) },
    { name: "All nodes, by node", make: () => byNode(nodes) },
    ...nodes.map((node) => ({ name: node.name, make: () => byComponent(node) })),
  ];
  const options = choices.map(({ name }) => new Option(name));
  const control = document.createElement("select");
  control.ariaLabel = "What to show";
  control.append(...options);
  const timeline = () => ({ ...choices[control.selectedIndex].make(), phases });
  return card(
    "Power",
    figure({
      name: `${id}-power`,
      description: "Power over time",
      height: 360,
      option: (canvas) => timelineOption(timeline(), canvas),
      rows: () => timelineRows(timeline()),
      control: nodes.length > 0 ? control : undefined,
    }),
    note(
      `All that the ${nodes.length > 0 ? "nodes" : "node"} drew in run ${id}, `,
      `in steps of ${quantity(all.step_s, "s")}. To zoom, drag the handles or scroll with Ctrl.`,
    ),
  );
}
