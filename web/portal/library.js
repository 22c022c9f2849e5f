/** The dialogs that open a lesson or a saved program. */
import { element, note } from "../dom.js";
import { api } from "./api.js";
import { button, heading, noticeboard, row } from "./widgets.js";

/** @typedef {import("./api.js").Lesson} Lesson */

/** @param {string} title */
function newDialog(title) {
  const dialog = element("dialog", { className: "card", ariaLabel: title });
  const close = button("Close", () => dialog.close());
  dialog.append(heading(title, close));
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * @param {Lesson[]} lessons
 * @param {(lesson: Lesson) => void} open
 */
export function showLessons(lessons, open) {
  const dialog = newDialog("Lessons");
  const choices = lessons.map((lesson) =>
    button(lesson.title, () => (dialog.close(), open(lesson)), "choice"),
  );
  dialog.append(
    note("The two of a pair do the same work. Run both, then compare them."),
    element("div", { className: "pairs" }, ...choices),
  );
}

/** @param {(program: import("./api.js").Program) => void} open */
export async function showPrograms(open) {
  /** @type {{programs: {id: number, title: string}[]}} */
  const { programs } = await api("GET", "programs");
  const notices = noticeboard();
  const dialog = newDialog("Your programs");
  const entries = programs.map(({ id, title }) => {
    const choose = async () => {
      const program = await api("GET", `programs/${id}`);
      dialog.close();
      open(program);
    };
    const remove = async () => {
      if (!confirm(`Delete "${title}"?`)) return;
      await api("DELETE", `programs/${id}`);
      bin.parentElement?.remove();
    };
    const choice = button(title, () => notices.attempt(choose), "choice");
    const bin = button("Delete", () => notices.attempt(remove));
    bin.ariaLabel = `Delete ${title}`;
    return row(choice, bin);
  });
  dialog.append(
    ...(entries.length > 0 ? entries : [note("You have saved none yet.")]),
    notices.node,
  );
}
