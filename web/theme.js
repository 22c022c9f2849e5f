/** The colours of figures. Those of the page are in report.css. */

export const LIGHT = { text: "#1c2430", faint: "#5d6877", line: "#e2e6ec", paper: "#ffffff" };
export const DARK = { text: "#e6eaf0", faint: "#9aa5b5", line: "#2c3442", paper: "#191f29" };
export const FONT = "Inter, system-ui, Helvetica, Arial, sans-serif";

/** @typedef {typeof LIGHT} Theme */

const SERIES = ["#3b82d9", "#ee9b3a", "#2aa889", "#a776d6", "#e0647a", "#55b9d6", "#b0a63a"];

/** @type {Record<string, string>} */
const COMPONENTS = {
  cpu: SERIES[0],
  dram: SERIES[1],
  gpu: SERIES[2],
  accelerator: SERIES[3],
  disk: SERIES[4],
  other: "#9aa5b5",
};

/** @param {number} index */
export const seriesColour = (index) => SERIES[index % SERIES.length];

/** @param {string} name */
export const componentColour = (name) => COMPONENTS[name] ?? COMPONENTS.other;
