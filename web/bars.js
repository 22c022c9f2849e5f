/** Horizontal stacked bars of energy, one for each of some names. */
import { element, swatch } from "./dom.js";
import { axis, figure } from "./figure.js";
import { multipleFor, quantity, sum } from "./format.js";

/** @typedef {{name: string, colour: string, energy_j: (number | undefined)[]}} Layer */

/**
 * @param {string} name
 * @param {string[]} labels
 * @param {Layer[]} layers each with a value for every label
 */
export function energyBars(name, labels, layers) {
  const totals = labels.map((_, i) => sum(layers.map((layer) => layer.energy_j[i] ?? 0)));
  const [factor, symbol] = multipleFor(Math.max(...totals), "J");
  /** @param {{dataIndex: number}[]} points */
  const formatter = ([{ dataIndex: i }]) => {
    const rows = layers.flatMap((layer) => [
      swatch(layer.colour, layer.name),
      element("b", {}, quantity(layer.energy_j[i] ?? 0, "J")),
    ]);
    return element("div", { className: "readout" }, element("p", {}, labels[i]), ...rows);
  };
  return figure({
    name,
    description: `Energy of ${labels.join(", ")}`,
    height: (layers.length > 1 ? 90 : 62) + 34 * labels.length,
    option: ({ theme, width }) => ({
      grid: { left: 0, right: 16, top: layers.length > 1 ? 32 : 4, bottom: 44 },
      legend: layers.length > 1 ? {} : undefined,
      tooltip: { trigger: "axis", axisPointer: { type: "none" }, formatter },
      xAxis: axis(theme, { name: `energy (${symbol})` }),
      yAxis: axis(theme, {
        type: "category",
        inverse: true,
        data: labels,
        axisLabel: { color: theme.text, width: width / 3, overflow: "truncate" },
      }),
      series: layers.map((layer) => ({
        type: "bar",
        stack: "all",
        barWidth: 20,
        name: layer.name,
        color: layer.colour,
        data: layer.energy_j.map((energy) => (energy ?? 0) / factor),
      })),
    }),
    rows: () => [
      ["name", "part", "energy_j"],
      ...layers.flatMap((layer) =>
        labels.map((label, i) => [label, layer.name, layer.energy_j[i]]),
      ),
    ],
  });
}
