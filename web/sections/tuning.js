/** The document of `joulery tune`. */
import { badge, card, element, flagList, note, table } from "../dom.js";
import { axis, figure } from "../figure.js";
import { quantity, signedPercent } from "../format.js";
import { powerByInterval } from "../intervals.js";
import { energyByRank, pointsFigure } from "../points.js";
import { seriesColour } from "../theme.js";
import { timelineOption, timelineRows } from "../timeline.js";

/**
 * @typedef {import("../points.js").Point} Point
 * @typedef {{dimension: string, level: string}} Feature
 * @typedef {Feature & {against: string, change_percent: number, range_percent: number[], stands_out: boolean}} Effect
 * @typedef {Feature & {percent: number, overall_percent: number}} Frequent
 * @typedef {{dimension: string, unit: string, rows: {threads: string, best: number, worst: number}[]}} Scaling
 * @typedef {{time_s: number, power_w: number[], counters?: Record<string, number>, intervals?: any}} Profile
 * @typedef {Point & {profile: Profile}} Profiled
 * @typedef {{settings: Record<string, string>, ok: boolean, reason?: string, run?: string}} Trial
 */

const MOST_FAILURES = 100;
const MISS_RATES = {
  l1_miss_rate: "L1 misses",
  cache_miss_rate: "Cache misses",
  llc_miss_rate: "LLC load misses",
  tlb_miss_rate: "TLB misses",
};

/** @param {Feature} feature */
const named = ({ dimension, level }) => (level.includes("=") ? level : `${dimension} ${level}`);

/** @param {Point[]} points */
function front(points) {
  const rows = points
    .filter((point) => point.is_pareto || point.is_best || point.is_default)
    .map((point) => [
      element(
        "span",
        {},
        `${point.label} `,
        point.is_best && badge("best", "less"),
        point.is_default && badge("default"),
      ),
      quantity(point.time_s, "s"),
      quantity(point.energy_j, "J"),
      `${point.runs}`,
    ]);
  return (
    points.length > 0 &&
    card(
      "The Pareto front",
      pointsFigure(points, "time"),
      table(["Settings", "Time", "Energy", "Runs"], rows, "lrrr"),
    )
  );
}

/** @param {{effects?: Effect[], minimize: string, method: string}} search */
function effectSizes({ effects, minimize, method }) {
  if (!effects) return null;
  const rows = effects.map((effect) => {
    const verdict = !effect.stands_out ? "same" : effect.change_percent < 0 ? "less" : "more";
    const change = signedPercent(effect.change_percent) + (effect.stands_out ? "" : " noise");
    return [
      named(effect),
      effect.against,
      badge(change, verdict),
      effect.range_percent.map(signedPercent).join(" to "),
    ];
  });
  return card(
    `Effects on ${minimize}`,
    table(["Setting", "Against", "Change", "95% interval"], rows, "llrr"),
    note(
      "Each is with the other settings held fixed.",
      method === "guided" && " They hold around the settings that the search favoured.",
    ),
  );
}

/**
 * @param {string} side
 * @param {Frequent[] | undefined} features
 */
function frequent(side, features) {
  const rows = (features ?? []).map((own) => [
    named(own),
    `${own.percent.toFixed(0)}%`,
    `${own.overall_percent.toFixed(0)}%`,
  ]);
  return (
    rows.length > 0 &&
    card(`Most frequent in the ${side} 30%`, table(["Setting", "Of these", "Of all"], rows, "lrr"))
  );
}

/** @param {Scaling | undefined} scaling */
function workAgainstThreads(scaling) {
  if (!scaling || scaling.rows.length < 2) return null;
  const { dimension, unit, rows } = scaling;
  const sides = /** @type {const} */ (["best", "worst"]);
  return card(
    "Work for the energy",
    figure({
      name: "work-by-threads",
      description: `${unit} against ${dimension}`,
      height: 300,
      option: ({ theme }) => ({
        legend: {},
        tooltip: {
          trigger: "item",
          formatter: (/** @type {{value: number}} */ { value }) => quantity(value, unit),
        },
        grid: { top: 40, left: 72, right: 20, bottom: 44 },
        xAxis: axis(theme, {
          type: "category",
          name: dimension,
          data: rows.map((row) => row.threads),
        }),
        yAxis: axis(theme, { name: unit, nameGap: 56 }),
        series: sides.map((side, i) => ({
          type: "line",
          name: `${side} settings`,
          color: seriesColour(i),
          data: rows.map((row) => row[side]),
        })),
      }),
      rows: () => [
        [dimension, `best (${unit})`, `worst (${unit})`],
        ...rows.map((row) => [row.threads, row.best, row.worst]),
      ],
    }),
  );
}

/**
 * @param {Profiled} best
 * @param {Profiled} worst
 */
function profiles(best, worst) {
  const sides = Object.entries({ best, worst });
  const lines = sides.map(
    (
      [
        name,
        {
          profile: { time_s, power_w },
        },
      ],
      i,
    ) => {
      return { name, colour: seriesColour(i), step_s: time_s / power_w.length, time_s, power_w };
    },
  );
  const misses = Object.entries(MISS_RATES).flatMap(([key, name]) => {
    const rates = sides.flatMap(([, { profile }]) => profile.counters?.[key] ?? []);
    return rates.length === 2
      ? [[name, ...rates.map((rate) => `${(100 * rate).toFixed(1)}%`)]]
      : [];
  });
  const rows = [
    ["Settings", best.label, worst.label],
    ["Energy", quantity(best.energy_j, "J"), quantity(worst.energy_j, "J")],
    ["Time", quantity(best.time_s, "s"), quantity(worst.time_s, "s")],
    ...misses,
  ];
  return [
    card(
      "The best beside the worst",
      figure({
        name: "best-and-worst",
        description: "The node's power over time at the best and the worst settings",
        height: 300,
        option: (canvas) => timelineOption({ lines }, canvas),
        rows: () => timelineRows({ lines }),
      }),
      table(["", "Best", "Worst"], rows, "lll"),
      misses.length === 0 &&
        note("Cache misses were not counted: that needs the processor's event counters."),
    ),
    powerByInterval(sides.map(([label, { profile }]) => ({ label, intervals: profile.intervals }))),
  ];
}

/** @param {Trial[]} trials */
function failures(trials) {
  const failed = trials.filter((trial) => !trial.ok);
  const rows = failed.slice(0, MOST_FAILURES).map(({ settings, reason, run }) => {
    const set = Object.entries(settings).filter(([, value]) => value);
    return [set.map((pair) => pair.join("=")).join(" "), reason, run];
  });
  return (
    failed.length > 0 &&
    card(
      "Trials that cannot win",
      table(["Settings", "Why", "Run"], rows, "lll"),
      failed.length > rows.length && note(`The JSON below has all ${failed.length}.`),
    )
  );
}

/** @param {any} search */
export function tuning(search) {
  const { best, worst, points, trials } = search;
  const facts = `search ${search.id} · ${search.method} · ${trials.length} trials among ${search.size} combinations `;
  return element(
    "div",
    { className: "tuning" },
    note(facts, search.basis && badge(search.basis)),
    search.line && element("pre", {}, search.build && `${search.build}\n`, search.line),
    element("p", { className: "verdict" }, search.sentence),
    flagList(search.flags),
    front(points),
    energyByRank(points),
    effectSizes(search),
    frequent("best", search.frequent?.best),
    frequent("worst", search.frequent?.worst),
    workAgainstThreads(search.scaling),
    ...(best && worst ? profiles(best, worst) : []),
    failures(trials),
  );
}
