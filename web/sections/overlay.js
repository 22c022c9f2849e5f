/** The power of every run on the page, on one pair of axes. */
import { card, note } from "../dom.js";
import { figure } from "../figure.js";
import { seriesColour } from "../theme.js";
import { timelineOption, timelineRows } from "../timeline.js";
import { totalPower } from "./power.js";

const NAME_WIDTH = 32;

/**
 * @param {object} _section
 * @param {{sections: any[]}} page
 */
export function overlay(_section, page) {
  const lines = page.sections
    .filter((section) => section.type === "power")
    .map(({ label, name, all }, i) => ({
      name: `${label}: ${name.length > NAME_WIDTH ? name.slice(0, NAME_WIDTH) + "…" : name}`,
      colour: seriesColour(i),
      step_s: all.step_s,
      time_s: all.time_s,
      power_w: totalPower(all),
    }));
  if (lines.length < 2) return null;
  return card(
    "Power, overlaid",
    figure({
      name: "power-overlaid",
      description: "The power of each run over time",
      height: 340,
      option: (canvas) => timelineOption({ lines }, canvas),
      rows: () => timelineRows({ lines }),
    }),
    note("One run of each side, from its start. The area under a line is its nodes' energy."),
  );
}
