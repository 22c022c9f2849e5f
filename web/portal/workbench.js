/** The editor's screen: a program, its options, and what became of its latest submission. */
import { element } from "../dom.js";
import { api } from "./api.js";
import { keepDraft, mayReplace, recallDraft } from "./draft.js";
import { Editor } from "./editor.js";
import { showLessons, showPrograms } from "./library.js";
import { optionsForm } from "./options.js";
import { jobPanel } from "./panel.js";
import { button, field, noticeboard, problem, row } from "./widgets.js";

/**
 * @typedef {import("./api.js").Language} Language
 * @typedef {import("./api.js").Lesson} Lesson
 * @typedef {import("./api.js").Program} Program
 */

const USUAL_REPEATS = 5;

/** @param {import("./api.js").Session} session */
export async function workbenchScreen(session) {
  /** @type {{languages: Language[], lessons: Lesson[]}} */
  const catalogue = await api("GET", "languages");
  const languages = catalogue.languages.filter(({ available }) => available);
  if (languages.length === 0) return problem("no language is installed on this server");
  /** @param {string} name */
  const find = (name) => languages.find((language) => language.name === name);
  const lessons = catalogue.lessons.filter(({ language }) => find(language));

  /** @type {(language: Language, title?: string, text?: string) => Program} */
  const fresh = (
    { name, title: own, file, example, options },
    title = `Primes in ${own}`,
    text = example,
  ) => {
    const repeats = Math.min(USUAL_REPEATS, session.limits.repeats);
    return {
      title,
      language: name,
      files: [{ name: file, text }],
      options,
      arguments: "",
      input: "",
      repeats,
    };
  };

  let draft = recallDraft(session) ?? { program: fresh(languages[0]) };
  const notices = noticeboard();
  const result = element("div");
  const title = element("input", { maxLength: 80 });
  const chooser = element(
    "select",
    {},
    ...languages.map((each) => new Option(each.title, each.name)),
  );
  const options = optionsForm(session.limits);
  const editor = new Editor(() => remember({ isChanged: true }));
  const compile = button("Compile", () => submit(true));

  /** @param {Partial<import("./draft.js").Draft>} news */
  function remember(news) {
    const program = { title: title.value, language: chooser.value, files: editor.files };
    draft = { ...draft, program: { ...program, ...options.read() }, ...news };
    keepDraft(session, draft);
  }

  /** @param {Program} program */
  function load(program) {
    const language = find(program.language) ?? languages[0];
    title.value = program.title;
    chooser.value = language.name;
    compile.hidden = !language.compiles;
    options.load(program, language);
    editor.load(program.files, language.mode);
  }

  /** @param {Program} program */
  function open(program) {
    if (!mayReplace(draft)) return false;
    load(program);
    remember({ isChanged: false });
    return true;
  }

  /** The user's own code stays, as when C becomes C with OpenMP. An example makes way. */
  function changeLanguage() {
    const [before, after] = [find(draft.program.language), find(chooser.value) ?? languages[0]];
    const { files } = draft.program;
    const isExample = files.length === 1 && files[0].text === before?.example;
    if (isExample) load(fresh(after));
    else if (before?.file === after.file) load({ ...draft.program, language: after.name });
    else if (!open(fresh(after))) chooser.value = draft.program.language;
    remember({});
  }

  function showJob() {
    if (draft.job) result.replaceChildren(jobPanel(draft.job, session, editor));
  }

  /** @param {boolean} compile_only */
  const submit = (compile_only) =>
    notices.attempt(async () => {
      remember({});
      const { id } = await api("POST", "jobs", { ...draft.program, compile_only });
      remember({ job: id, isChanged: false });
      showJob();
      result.scrollIntoView({ behavior: "smooth", block: "nearest" });
    });

  const save = () =>
    notices.attempt(async () => {
      remember({});
      const saved = await api("POST", "programs", draft.program);
      remember({ isChanged: false });
      return `Saved as "${saved.title}".`;
    });

  /** @param {Lesson} lesson */
  const openLesson = ({ language, title, source }) =>
    open(fresh(find(language) ?? languages[0], title, source));

  const run = button("Run and measure", () => submit(false), "primary");
  run.disabled = compile.disabled = Boolean(session.obstacle);
  chooser.onchange = changeLanguage;
  title.oninput = options.node.oninput = () => remember({ isChanged: true });
  load(draft.program);
  showJob();

  const screen = element(
    "div",
    {},
    session.obstacle && problem(`this server runs no code, since ${session.obstacle}`),
    element(
      "div",
      { className: "card workbench" },
      element(
        "div",
        { className: "toolbar" },
        field("Language", chooser),
        field("Title", title),
        lessons.length > 0 && button("Lessons", () => showLessons(lessons, openLesson)),
        button("Open", () => notices.attempt(() => showPrograms(open))),
        button("Save", save),
      ),
      editor.node,
      element("div", { className: "side" }, options.node, row(run, compile), notices.node),
    ),
    result,
  );
  document.onkeydown = (event) => {
    const action = { Enter: () => run.click(), s: save }[event.key];
    if (!screen.isConnected || !action || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    action();
  };
  return screen;
}
