/** The script of a report, which draws the document in its own file. */
import { element } from "./dom.js";
import { downloadButton } from "./download.js";
import { drawSections } from "./views.js";

const text = document.getElementById("document")?.textContent ?? "";
/** @type {import("./views.js").Page} */
const page = JSON.parse(text);

document.querySelector("main")?.replaceChildren(
  element(
    "header",
    {},
    element("p", { className: "brand" }, "joulery energy report"),
    element("h1", {}, page.title),
  ),
  ...drawSections(page),
  element(
    "footer",
    {},
    `Made by joulery ${page.version}. All data on this page:`,
    downloadButton("joulery-report", "json", () => text),
  ),
);
