/** Elements from data. Strings only ever become text, never markup. */

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) node.append(child);
  return node;
}

/**
 * A titled part of the page.
 * @param {string} title
 * @param {...Child} children
 */
export function card(title, ...children) {
  return element("section", { className: "card" }, element("h3", {}, title), ...children);
}

/** @param {...Child} children */
export function note(...children) {
  return element("p", { className: "note" }, ...children);
}

/**
 * @param {string} text
 * @param {string} kind a class that colours it
 */
export function badge(text, kind = text) {
  return element("span", { className: `badge ${kind}` }, text);
}

/**
 * @param {string} colour
 * @param {string} text
 */
export function swatch(colour, text) {
  const dot = element("i", { className: "swatch" });
  dot.style.background = colour;
  return element("span", { className: "key" }, dot, text);
}

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 * @param {string} align an "l" or an "r" for each column
 */
export function table(headings, rows, align) {
  /** @type {(tag: "th" | "td", cells: Child[]) => HTMLElement} */
  const row = (tag, cells) =>
    element("tr", {}, ...cells.map((cell, i) => element(tag, { className: align[i] }, cell)));
  const body = element("tbody", {}, ...rows.map((cells) => row("td", cells)));
  return element(
    "div",
    { className: "scroll", tabIndex: 0 },
    element("table", {}, element("thead", {}, row("th", headings)), body),
  );
}

/** @param {{message: string}[]} flags */
export function flagList(flags) {
  const items = flags.map((flag) => element("li", {}, flag.message));
  return items.length > 0 && element("ul", { className: "flags" }, ...items);
}
