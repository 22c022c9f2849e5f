/** A job's energy by component. */
import { energyBars } from "../bars.js";
import { badge, card, swatch, table } from "../dom.js";
import { quantity, share, sum } from "../format.js";
import { componentColour } from "../theme.js";
import { shareRange } from "./summary.js";

/** @param {{components: Record<string, import("./summary.js").Energy>, label?: string}} section */
export function breakdown({ components, label }) {
  const entries = Object.entries(components);
  const total = sum(entries.map(([, part]) => part.job_energy_j));
  const layers = entries.map(([name, part]) => {
    return { name, colour: componentColour(name), energy_j: [part.job_energy_j] };
  });
  const rows = entries.map(([name, part]) => [
    swatch(componentColour(name), name),
    quantity(part.job_energy_j, "J"),
    share(part.job_energy_j, total),
    badge(part.basis),
    part.source,
    shareRange(part),
  ]);
  return card(
    "Where it went",
    energyBars("breakdown", [label ?? "job"], layers),
    table(["Component", "Energy", "Share", "Basis", "Source", "Range"], rows, "lrrllr"),
  );
}
