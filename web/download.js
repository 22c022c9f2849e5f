import { element } from "./dom.js";

/** @typedef {(string | number | undefined)[][]} Rows */

const TYPES = { svg: "image/svg+xml", csv: "text/csv", json: "application/json" };

/**
 * A button that saves a file.
 * @param {string} name
 * @param {keyof typeof TYPES} extension
 * @param {() => string} make
 */
export function downloadButton(name, extension, make) {
  const download = `${name.replace(/[^\w.-]+/g, "-")}.${extension}`;
  const onclick = () => {
    const href = URL.createObjectURL(new Blob([make()], { type: TYPES[extension] }));
    element("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return element("button", { onclick, title: `Download ${download}` }, extension.toUpperCase());
}

/**
 * Text that a spreadsheet would run as a formula gets an apostrophe in front.
 * @param {Rows} rows
 */
export function toCsv(rows) {
  /** @param {string | number | undefined} cell */
  const write = (cell) => {
    if (typeof cell !== "string") return cell === undefined ? "" : +cell.toPrecision(15);
    const inert = /^\s*[=+\-@]/.test(cell) ? `'${cell}` : cell;
    return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
  };
  return rows.map((row) => row.map(write).join(",") + "\n").join("");
}
