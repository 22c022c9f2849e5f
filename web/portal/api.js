/** The server's JSON API, and the shapes of what it answers. */

/**
 * @typedef {object} Session
 * @property {{name: string, full_name?: string, role: string}} user
 * @property {"token" | "password" | "proxy"} login
 * @property {Record<string, number>} limits
 * @property {string} [obstacle] why no code can be run
 *
 * @typedef {object} Language
 * @property {string} name
 * @property {string} title
 * @property {boolean} available
 * @property {boolean} compiles
 * @property {boolean} has_ranks
 * @property {string} file
 * @property {string} mode
 * @property {string} options
 * @property {string} example
 *
 * @typedef {{name: string, title: string, language: string, source: string}} Lesson
 * @typedef {{name: string, text: string}} File
 *
 * @typedef {object} Program
 * @property {string} title
 * @property {string} language
 * @property {File[]} files
 * @property {string} options
 * @property {string} arguments
 * @property {string} input
 * @property {number} [threads]
 * @property {number} [ranks]
 * @property {number} [repeats]
 * @property {boolean} [compile_only]
 *
 * @typedef {object} Job
 * @property {number} id
 * @property {string} title
 * @property {string} user
 * @property {"queued" | "running" | "done" | "failed"} state
 * @property {string} [stage]
 * @property {number} [run]
 * @property {number} [runs]
 * @property {number} [position]
 * @property {number} [wait_s]
 * @property {string} [outcome]
 * @property {string} [message]
 * @property {string} stdout
 * @property {string} stderr
 * @property {object | null} summary
 */

export class Refusal extends Error {
  /**
   * @param {number} status 0 if the server did not answer
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Addresses are relative, so a proxy may put the portal under any path.
 * @param {"GET" | "POST" | "DELETE"} method
 * @param {string} path after "api/"
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function api(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const request = { method, headers, body: body && JSON.stringify(body) };
  const response = await fetch(`api/${path}`, request).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  throw new Refusal(response?.status ?? 0, answer?.error ?? "the server does not answer");
}
