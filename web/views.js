/** Draws a document of typed sections. A new type is a file in sections/ and a row here. */
import { note } from "./dom.js";
import { activity } from "./sections/activity.js";
import { breakdown } from "./sections/breakdown.js";
import { comparison } from "./sections/comparison.js";
import { overlay } from "./sections/overlay.js";
import { phases } from "./sections/phases.js";
import { power } from "./sections/power.js";
import { proportion } from "./sections/proportion.js";
import { regions } from "./sections/regions.js";
import { scenarios, waits } from "./sections/scenarios.js";
import { schedule } from "./sections/schedule.js";
import { summary } from "./sections/summary.js";
import { tuning } from "./sections/tuning.js";

/**
 * @typedef {{type: string, label?: string, name?: string}} Section
 * @typedef {{title: string, version: string, sections: Section[]}} Page
 */

/** @type {Record<string, (section: any, page: Page) => HTMLElement | null>} */
const VIEWS = {
  activity,
  breakdown,
  comparison,
  overlay,
  phases,
  power,
  proportion,
  regions,
  scenarios,
  schedule,
  summary,
  tuning,
  waits,
};

/** @param {Page} page */
export function drawSections(page) {
  return page.sections.flatMap((section) =>
    Object.hasOwn(VIEWS, section.type)
      ? (VIEWS[section.type](section, page) ?? [])
      : note(`This version cannot draw a section of type "${section.type}".`),
  );
}
