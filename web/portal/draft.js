/** What is in the editor, kept for as long as the browser's tab is open. */

/**
 * @typedef {object} Draft
 * @property {import("./api.js").Program} program
 * @property {boolean} [isChanged] since it was opened, saved or run
 * @property {number} [job] its latest submission
 */

/**
 * @param {import("./api.js").Session} session
 * @returns {Draft | null}
 */
export function recallDraft({ user }) {
  return JSON.parse(sessionStorage.getItem(`draft-1 ${user.name}`) ?? "null");
}

/**
 * @param {import("./api.js").Session} session
 * @param {Draft} draft
 */
export function keepDraft({ user }, draft) {
  sessionStorage.setItem(`draft-1 ${user.name}`, JSON.stringify(draft));
}

/** @param {Draft | null} draft */
export function mayReplace(draft) {
  return !draft?.isChanged || confirm("Discard the changes that you have neither saved nor run?");
}
