/** Where in the program the energy went. */
import { card, element, note, swatch, table } from "../dom.js";
import { axis, figure } from "../figure.js";
import { quantity, share } from "../format.js";
import { BY_TIME, powerByInterval } from "../intervals.js";
import { seriesColour } from "../theme.js";

/**
 * @typedef {import("../intervals.js").Figures} Figures
 * @typedef {Figures & {name: string, kind: string, calls: number, imbalance?: number}} Region
 * @typedef {{name: string, kind: string, step_s: number, percent: number[]}} Lane
 * @typedef {Figures & Record<"rank" | "compute_s" | "wait_s" | "other_mpi_s" | "wait_energy_j", number>} Rank
 *
 * @typedef {object} Profile
 * @property {string[]} findings
 * @property {Record<string, Figures>} intervals
 * @property {Rank[]} ranks
 * @property {Lane[]} [timeline]
 *
 * @typedef {object} RegionsSection
 * @property {Region[]} regions
 * @property {Profile} profile
 * @property {number} job_energy_j
 * @property {{units: number, energy_per_unit_j: number}} [work]
 * @property {string} [label]
 */

const MOST_ROWS = 40;
const LANE_HEIGHT = 30;

/** @param {Figures} figures */
const energyCells = ({ energy_j, range_j, split }) => [
  (split ? "~" : "") + quantity(energy_j, "J"),
  range_j.map((end) => quantity(end, "J")).join(" to "),
];

/** @param {unknown[]} rows */
const rest = (rows) =>
  rows.length > MOST_ROWS && note(`And ${rows.length - MOST_ROWS} more, in joulery show --json.`);

/** @param {RegionsSection} section */
function regionTable({ regions: all, profile, job_energy_j }) {
  const shown = all.slice(0, MOST_ROWS);
  const hasTeams = shown.some((region) => region.imbalance !== undefined);
  const rows = shown.map((region) => {
    const lane = profile.timeline?.findIndex(
      ({ name, kind }) => name === region.name && kind === region.kind,
    );
    return [
      swatch(lane !== undefined && lane >= 0 ? seriesColour(lane) : "transparent", region.name),
      region.kind,
      region.calls.toLocaleString("en"),
      quantity(region.time_s, "s"),
      ...energyCells(region),
      share(region.energy_j, job_energy_j),
      ...(hasTeams ? [region.imbalance === undefined ? "" : share(region.imbalance, 1)] : []),
    ];
  });
  const headings = ["Region", "Kind", "Calls", "Time", "Energy", "Range", "Share"];
  return [
    table(hasTeams ? [...headings, "Imbalance"] : headings, rows, "llrrrrrr"),
    rest(all),
    note(
      "A region includes those inside it.",
      shown.some((region) => region.split) && ` Where energy is marked ~, ${BY_TIME}`,
    ),
  ];
}

/** @param {Lane[]} lanes */
function timeline(lanes) {
  const end_s = Math.max(...lanes.map((lane) => lane.step_s * lane.percent.length));
  const label = (/** @type {Lane} */ { name, kind }) =>
    kind === "user" || kind === "mpi" ? name : `${kind.replace("omp-", "")}: ${name}`;
  /** @type {(params: any, api: any) => object} */
  const renderItem = ({ dataIndex: i }, api) => {
    const { step_s, percent } = lanes[i];
    const floor = api.coord([0, i])[1] + LANE_HEIGHT / 2 - 3;
    const x = (/** @type {number} */ step) => api.coord([step * step_s, i])[0];
    const tops = percent.flatMap((part, step) => {
      const y = floor - ((LANE_HEIGHT - 6) * part) / 100;
      return [step, step + 1].map((edge) => [x(edge), y]);
    });
    const points = [[x(0), floor], ...tops, [x(percent.length), floor]];
    return { type: "polygon", shape: { points }, style: { fill: seriesColour(i) } };
  };
  return figure({
    name: "regions",
    description: "When each region ran",
    height: 56 + LANE_HEIGHT * lanes.length,
    option: ({ theme, width }) => ({
      grid: { left: 0, right: 16, top: 8, bottom: 48 },
      xAxis: axis(theme, { name: "time (s)", max: end_s, axisLabel: { showMaxLabel: false } }),
      yAxis: axis(theme, {
        type: "category",
        inverse: true,
        data: lanes.map(label),
        splitLine: { show: true, lineStyle: { color: theme.line } },
        axisLabel: { color: theme.text, width: width / 3, overflow: "truncate" },
      }),
      series: [{ type: "custom", silent: true, renderItem, data: lanes.map((_, i) => [0, i]) }],
    }),
    rows: () => [
      ["region", "kind", "start_s", "percent"],
      ...lanes.flatMap(({ name, kind, step_s, percent }) =>
        percent.map((part, step) => [name, kind, step * step_s, part]),
      ),
    ],
  });
}

/** @param {Rank[]} ranks */
function rankTable(ranks) {
  const rows = ranks
    .slice(0, MOST_ROWS)
    .map((rank) => [
      String(rank.rank),
      ...[rank.compute_s, rank.wait_s, rank.other_mpi_s].map((time) => quantity(time, "s")),
      ...energyCells(rank),
      quantity(rank.wait_energy_j, "J"),
    ]);
  const headings = ["Rank", "Compute", "Waiting", "Other MPI", "Energy", "Range", "In waiting"];
  return card("Ranks", table(headings, rows, "lrrrrrr"), rest(ranks));
}

/** @param {RegionsSection} section */
export function regions(section) {
  const { profile, work, label } = section;
  const lanes = profile.timeline ?? [];
  return element(
    "div",
    {},
    card(
      "Inside the program",
      ...profile.findings.map((finding) => element("p", {}, finding)),
      work && element("p", {}, `Each unit of work took ${quantity(work.energy_per_unit_j, "J")}.`),
      ...regionTable(section),
    ),
    lanes.length > 0 &&
      card(
        "Regions over time",
        timeline(lanes),
        note("A full lane means that the region held all of the node, without those inside it."),
      ),
    !label && powerByInterval([{ label: "job", intervals: profile.intervals }]),
    profile.ranks.length > 0 && rankTable(profile.ranks),
  );
}
