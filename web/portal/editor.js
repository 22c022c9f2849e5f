/** The code editor, with a tab for each file. */
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { EditorState } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";

import { element, note } from "../dom.js";
import { highlighting } from "./modes.js";
import { button, row } from "./widgets.js";

/** @typedef {import("./api.js").File} File */

/** Ctrl+Enter runs the program. */
const KEYS = [...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), ...historyKeymap];

export class Editor {
  /** @type {{name: string, state: EditorState}[]} */
  #files = [];
  #current = 0;
  #mode = "";
  #view = new EditorView();
  #tabs = element("div", { className: "tabs", role: "group", ariaLabel: "Files" });
  #remove = button("Remove", () => this.#removeFile());
  #onChange;
  #isReadOnly;

  /** @param {(() => void) | null} onChange without it, the files can only be read */
  constructor(onChange) {
    this.#onChange = onChange ?? (() => {});
    this.#isReadOnly = !onChange;
    const picker = element("input", { type: "file", multiple: true, hidden: true });
    picker.onchange = () => this.#upload(picker);
    const actions = row(
      button("New file", () => this.#addFile()),
      button("Upload", () => picker.click()),
      button("Rename", () => this.#renameFile()),
      this.#remove,
      picker,
    );
    this.node = element(
      "div",
      { className: "editor" },
      element("div", { className: "heading" }, this.#tabs, onChange && actions),
      this.#view.dom,
      onChange && note("Ctrl+Enter runs and Ctrl+S saves. Esc, then Tab, leaves the editor."),
    );
  }

  /** @returns {File[]} */
  get files() {
    return this.#files.map(({ name, state }) => ({ name, text: state.doc.toString() }));
  }

  /**
   * @param {File[]} files
   * @param {string} mode
   */
  load(files, mode) {
    this.#mode = mode;
    this.#files = files.map((file) => this.#open(file));
    this.#show(0);
  }

  /**
   * Puts the cursor on a line of a file.
   * @param {string} name
   * @param {number} line
   */
  reveal(name, line) {
    this.#show(Math.max(this.#indexOf(name), 0));
    const { doc } = this.#view.state;
    const anchor = doc.line(Math.min(Math.max(line, 1), doc.lines)).from;
    this.#view.dispatch({ selection: { anchor }, scrollIntoView: true });
    this.#view.focus();
  }

  /** @param {File} file */
  #open({ name, text }) {
    const extensions = [
      [lineNumbers(), history(), bracketMatching(), indentOnInput(), indentUnit.of("    ")],
      this.#isReadOnly ? EditorState.readOnly.of(true) : highlightActiveLine(),
      keymap.of([...KEYS, indentWithTab]),
      highlighting(this.#mode),
      EditorView.contentAttributes.of({ "aria-label": "Code" }),
      EditorView.updateListener.of(({ state, docChanged }) => {
        this.#files[this.#current].state = state;
        if (docChanged) this.#onChange();
      }),
    ];
    return { name, state: EditorState.create({ doc: text, extensions }) };
  }

  /** @param {string} name */
  #indexOf(name) {
    return this.#files.findIndex((file) => file.name === name);
  }

  /** @param {number} index */
  #show(index) {
    this.#current = index;
    this.#view.setState(this.#files[index].state);
    this.#remove.disabled = this.#files.length === 1;
    const tabs = this.#files.map(({ name }, i) => {
      const tab = button(name, () => (this.#show(i), this.#view.focus()));
      tab.ariaPressed = String(i === index);
      return tab;
    });
    this.#tabs.replaceChildren(...tabs);
  }

  /** @param {number} index of the file to go on with */
  #changed(index) {
    this.#show(index);
    this.#view.focus();
    this.#onChange();
  }

  /** @param {string} suggestion */
  #askName(suggestion) {
    const name = prompt("The file's name:", suggestion)?.trim();
    if (!name || this.#indexOf(name) < 0) return name;
    if (name !== suggestion) alert(`There is already a file named ${name}.`);
  }

  #addFile() {
    const name = this.#askName("");
    if (name) this.#changed(this.#files.push(this.#open({ name, text: "" })) - 1);
  }

  #renameFile() {
    const file = this.#files[this.#current];
    file.name = this.#askName(file.name) || file.name;
    this.#changed(this.#current);
  }

  #removeFile() {
    if (!confirm(`Remove ${this.#files[this.#current].name}?`)) return;
    this.#files.splice(this.#current, 1);
    this.#changed(0);
  }

  /** @param {HTMLInputElement} picker */
  async #upload(picker) {
    for (const chosen of Array.from(picker.files ?? [])) {
      const file = this.#open({ name: chosen.name, text: await chosen.text() });
      const index = this.#indexOf(file.name) < 0 ? this.#files.length : this.#indexOf(file.name);
      if (this.#files[index] && !confirm(`Replace ${file.name}?`)) continue;
      this.#files[index] = file;
      this.#changed(index);
    }
    picker.value = "";
  }
}
