/** Highlighting, by the `mode` of a language's row. */
import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { c, cpp, csharp, java, objectiveC } from "@codemirror/legacy-modes/mode/clike";
import { cobol } from "@codemirror/legacy-modes/mode/cobol";
import { commonLisp } from "@codemirror/legacy-modes/mode/commonlisp";
import { erlang } from "@codemirror/legacy-modes/mode/erlang";
import { fortran } from "@codemirror/legacy-modes/mode/fortran";
import { go } from "@codemirror/legacy-modes/mode/go";
import { haskell } from "@codemirror/legacy-modes/mode/haskell";
import { javascript } from "@codemirror/legacy-modes/mode/javascript";
import { julia } from "@codemirror/legacy-modes/mode/julia";
import { lua } from "@codemirror/legacy-modes/mode/lua";
import { oCaml } from "@codemirror/legacy-modes/mode/mllike";
import { pascal } from "@codemirror/legacy-modes/mode/pascal";
import { perl } from "@codemirror/legacy-modes/mode/perl";
import { python } from "@codemirror/legacy-modes/mode/python";
import { r } from "@codemirror/legacy-modes/mode/r";
import { ruby } from "@codemirror/legacy-modes/mode/ruby";
import { rust } from "@codemirror/legacy-modes/mode/rust";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { tcl } from "@codemirror/legacy-modes/mode/tcl";
import { vhdl } from "@codemirror/legacy-modes/mode/vhdl";
import { tags } from "@lezer/highlight";

/**
 * Ada and PHP borrow the modes of the languages that look most like them.
 * @type {Record<string, import("@codemirror/language").StreamParser<unknown>>}
 */
const MODES = {
  ada: vhdl,
  c,
  cobol,
  cpp,
  csharp,
  erlang,
  fortran,
  go,
  haskell,
  java,
  javascript,
  julia,
  lisp: commonLisp,
  lua,
  "objective-c": objectiveC,
  ocaml: oCaml,
  pascal,
  perl,
  php: javascript,
  python,
  r,
  ruby,
  rust,
  shell,
  tcl,
};

const COLOURS = HighlightStyle.define([
  { tag: tags.comment, color: "var(--faint)", fontStyle: "italic" },
  { tag: tags.keyword, color: "var(--keyword)" },
  { tag: [tags.typeName, tags.standard(tags.variableName)], color: "var(--accent)" },
  { tag: [tags.string, tags.regexp], color: "var(--good)" },
  { tag: [tags.number, tags.atom, tags.bool], color: "var(--warn)" },
  { tag: tags.meta, color: "var(--bad)" },
]);

/** @param {string} mode */
export function highlighting(mode) {
  return Object.hasOwn(MODES, mode)
    ? [StreamLanguage.define(MODES[mode]), syntaxHighlighting(COLOURS)]
    : [];
}
