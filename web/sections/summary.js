/** A run's headline figures and flags. */
import { badge, element, flagList, note } from "../dom.js";
import { quantity, share, withMargin } from "../format.js";

/**
 * @typedef {object} Energy
 * @property {number} energy_j
 * @property {number} job_energy_j
 * @property {number[]} [job_range_j]
 * @property {string} basis
 * @property {string} [source]
 */

/** @param {Energy} figure */
export function shareRange({ job_range_j = [] }) {
  return job_range_j.map((bound) => quantity(bound, "J")).join(" to ");
}

/**
 * @param {string} title
 * @param {string} value
 * @param {...import("../dom.js").Child} details
 */
function tile(title, value, ...details) {
  const [mean, margin] = value.split(" ±");
  const figure = element("strong", {}, mean, margin && element("small", {}, ` ±${margin}`));
  return element("div", { className: "tile" }, note(title), figure, note(...details));
}

/** @param {{cost?: number, currency?: string, carbon_g?: number, pue?: number, facility_energy_kwh: number}} bill */
function billTiles({ cost, currency = "", carbon_g, pue, facility_energy_kwh }) {
  const terms = pue ? `at your rates, with a PUE of ${pue}` : "at your rates, with no PUE";
  return [
    pue !== undefined && tile("Facility", quantity(1e3 * facility_energy_kwh, "Wh"), `PUE ${pue}`),
    cost !== undefined && tile("Cost", quantity(cost, currency), terms),
    carbon_g !== undefined && tile("Carbon (CO₂e)", quantity(carbon_g, "g"), terms),
  ];
}

/** @param {{cpi?: number, cache_miss_rate?: number, flops_per_s?: number, flops_per_w?: number}} counters */
function counterTiles({ cpi, cache_miss_rate, flops_per_s, flops_per_w = 0 }) {
  const misses = cache_miss_rate !== undefined && `${share(cache_miss_rate, 1)} cache misses`;
  return [
    cpi !== undefined && tile("Cycles per instruction", quantity(cpi, ""), misses),
    flops_per_s !== undefined &&
      tile("Per watt", quantity(flops_per_w, "FLOPS"), `at ${quantity(flops_per_s, "FLOPS")}`),
  ];
}

/** @param {any} run */
function facts(run) {
  const settings = Object.entries({ ...run.environment, ...run.params });
  return [
    run.runs ? `mean of ${run.runs.length} runs, with 95% intervals` : `run ${run.id}`,
    run.started?.replace("T", " ").replace("Z", " UTC"),
    run.nodes.length > 3 ? `${run.nodes.length} nodes` : run.nodes.join(", "),
    run.node_type,
    run.tag && `tagged ${run.tag}`,
    run.exit_status && `exit status ${run.exit_status}`,
    ...settings.map(([name, value]) => `${name}=${value}`),
  ].filter(Boolean);
}

/** @param {{summary: any, label?: string, name: string}} section */
export function summary({ summary: run, label, name }) {
  const isShared = run.job_energy_j < 0.995 * run.energy_j;
  const whose = run.nodes.length > 1 ? "nodes'" : "node's";
  const tiles = [
    tile(
      "Energy",
      withMargin(run.job_energy_j, run.ci95?.job_energy_j, "J"),
      badge(run.basis),
      ` ${shareRange(run) || quantity(run.job_energy_j / 3600, "Wh")}`,
      isShared && `; the job's share of the ${whose} ${quantity(run.energy_j, "J")}`,
    ),
    tile(
      "Time",
      withMargin(run.time_s, run.ci95?.time_s, "s"),
      run.cpu_s > 0 && `CPU time ${quantity(run.cpu_s, "s")}`,
    ),
    tile(
      "Mean power",
      quantity(run.job_mean_power_w, "W"),
      `the ${whose} mean is ${quantity(run.mean_power_w, "W")}, `,
      `and peak ${quantity(run.peak_power_w, "W")}`,
    ),
    tile("Energy × time", quantity(run.edp_j_s, "J·s"), "EDP"),
    ...counterTiles(run.counters ?? {}),
    ...(run.bill ? billTiles(run.bill) : []),
  ];
  return element(
    "section",
    { className: "summary" },
    label && element("h2", {}, badge(label, "side"), " ", name),
    note(facts(run).join(" · ")),
    element("div", { className: "tiles" }, ...tiles),
    flagList(run.flags),
  );
}
