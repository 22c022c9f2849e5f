/** Energy and power in each phase of a job. */
import { energyBars } from "../bars.js";
import { card, note, swatch, table } from "../dom.js";
import { quantity } from "../format.js";
import { seriesColour } from "../theme.js";

/**
 * @typedef {object} Phase
 * @property {string} name
 * @property {number} time_s
 * @property {number} overlap_s
 * @property {number} energy_j
 * @property {number} own_energy_j
 * @property {number} power_w
 */

const MOST_BARS = 12;

/** @param {{phases: Phase[]}} section */
export function phases({ phases: all }) {
  const overlaps = all.some((phase) => phase.overlap_s > 0);
  const rows = all.map((phase, i) => [
    swatch(seriesColour(i + 2), phase.name),
    quantity(phase.time_s, "s"),
    quantity(phase.power_w, "W"),
    quantity(phase.energy_j, "J"),
    ...(overlaps ? [quantity(phase.overlap_s, "s"), quantity(phase.own_energy_j, "J")] : []),
  ]);
  const headings = ["Phase", "Time", "Power", "Energy", ...(overlaps ? ["Overlap", "Own"] : [])];
  const largest = [...all].sort((a, b) => b.own_energy_j - a.own_energy_j).slice(0, MOST_BARS);
  const energy_j = largest.map((phase) => phase.own_energy_j);
  const names = largest.map((phase) => phase.name);
  return card(
    "Phases",
    energyBars("phases", names, [{ name: "own energy", colour: seriesColour(0), energy_j }]),
    table(headings, rows, "lrrrrr"),
    overlaps &&
      note(
        "Phases overlap. Energy is all that was used while a phase ran, so it adds up to more ",
        "than the total. Own energy, in the bars, splits shared time evenly, and adds up.",
      ),
  );
}
