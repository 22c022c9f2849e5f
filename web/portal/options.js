/** The form beside the editor: how a program is built and run. */
import { element, note } from "../dom.js";
import { field } from "./widgets.js";

/** @typedef {import("./api.js").Program} Program */

/** @param {Record<string, number>} limits */
export function optionsForm(limits) {
  const code = { spellcheck: false, className: "code" };
  /** @type {(max: number, placeholder: string) => HTMLInputElement} */
  const count = (max, placeholder) =>
    element("input", { type: "number", min: "1", max: String(max), placeholder });
  const texts = {
    options: element("input", code),
    arguments: element("input", code),
    input: element("textarea", { ...code, rows: 4 }),
  };
  const counts = {
    threads: count(limits.threads, "all"),
    ranks: count(limits.ranks, "2"),
    repeats: count(limits.repeats, "1"),
  };
  const options = field("Compiler options", texts.options);
  const ranks = field("Ranks", counts.ranks);
  const node = element(
    "div",
    { className: "options" },
    options,
    field("Arguments", texts.arguments),
    field("Input", texts.input),
    element(
      "div",
      { className: "counts" },
      field("Threads", counts.threads),
      ranks,
      field("Runs", counts.repeats),
    ),
    note(
      "Several runs tell a real difference from noise. ",
      `Together they may take ${limits.time_s} s, `,
      `with ${limits.memory_bytes / 1e9}\u00a0GB of memory and no network.`,
    ),
  );

  /**
   * @param {Program} program
   * @param {import("./api.js").Language} language
   */
  const load = (program, language) => {
    for (const [key, input] of Object.entries({ ...texts, ...counts }))
      input.value = String(program[/** @type {keyof Program} */ (key)] ?? "");
    options.hidden = !language.compiles;
    ranks.hidden = !language.has_ranks;
  };
  const read = () => ({
    options: texts.options.value,
    arguments: texts.arguments.value,
    input: texts.input.value,
    ...Object.fromEntries(
      Object.entries(counts).map(([key, { value }]) => [key, value ? Number(value) : undefined]),
    ),
  });
  return { node, load, read };
}
