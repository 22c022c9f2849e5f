/** Numbers as people read them. */

/** @typedef {[number, string][]} Multiples */

/** @type {Multiples} */
const PREFIXES = [
  [1e15, "P"],
  [1e12, "T"],
  [1e9, "G"],
  [1e6, "M"],
  [1e3, "k"],
  [1, ""],
  [1e-3, "m"],
  [1e-6, "µ"],
];

/** @type {Multiples} */
const TIMES = [
  [3600, "h"],
  [60, "min"],
  [1, "s"],
  [1e-3, "ms"],
  [1e-6, "µs"],
];

/** @type {Multiples} */
const MASSES = [
  [1e6, "t"],
  [1e3, "kg"],
  [1, "g"],
  [1e-3, "mg"],
];

/**
 * The multiple of a unit that suits a value, and its symbol.
 * @param {number} value
 * @param {string} unit
 * @returns {[number, string]}
 */
export function multipleFor(value, unit) {
  const prefixed = ["J", "W", "J·s", "Wh", "B", "B/s", "FLOPS"].includes(unit);
  const multiples = unit === "s" ? TIMES : unit === "g" ? MASSES : prefixed ? PREFIXES : null;
  if (!multiples || value === 0) return [1, unit];
  const [factor, symbol] =
    multiples.find(([least]) => Math.abs(value) >= 0.9995 * least) ??
    multiples[multiples.length - 1];
  return [factor, prefixed ? symbol + unit : symbol];
}

const THREE_DIGITS = new Intl.NumberFormat("en", {
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
});

/**
 * @param {number} value
 * @param {string} unit
 */
export function quantity(value, unit) {
  const [factor, symbol] = multipleFor(value, unit);
  return `${value ? THREE_DIGITS.format(value / factor) : 0}\u00a0${symbol}`.trim();
}

/**
 * A mean, with half the width of its interval where it has one.
 * @param {number} mean
 * @param {number[] | undefined} interval
 * @param {string} unit
 */
export function withMargin(mean, interval, unit) {
  const margin = interval ? ` ±\u00a0${quantity((interval[1] - interval[0]) / 2, unit)}` : "";
  return quantity(mean, unit) + margin;
}

/** @param {number} percent */
export function signedPercent(percent) {
  return `${percent < 0 ? "−" : "+"}${Math.abs(percent).toFixed(1)}%`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function share(part, whole) {
  return whole > 0 ? `${((100 * part) / whole).toFixed(1)}%` : "";
}

/** @param {number[]} values */
export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}
