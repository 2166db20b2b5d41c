// Calls to the node that served the page.

import { withPayloadsQuoted } from "./payloads.js";

/** Beyond what a call itself asks to wait. */
const PATIENCE_MS = 6000;
const RETRYING_MS = 20_000;
const MOST_PAGES = 100;
const PASSING = ["UNAVAILABLE", "OVERLOADED", "OUTCOME_UNKNOWN"];

export class Refusal extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code.replace("BLACKBOARD_", "");
    this.willPass = PASSING.includes(this.code);
  }
}

/** @type {(token: string, signal?: AbortSignal) => Call} */
export const caller =
  (token, signal) =>
  async (operation, request = {}) => {
    const timeout = AbortSignal.timeout(PATIENCE_MS + (request.wait_ms ?? 0));
    let response, answer;
    try {
      response = await fetch(`/v1/${operation}`, {
        method: "POST",
        headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
        body: JSON.stringify(request),
        signal: AbortSignal.any(signal ? [signal, timeout] : [timeout]),
      });
      answer = JSON.parse(withPayloadsQuoted(await response.text()));
    } catch {
      throw new Refusal("OUTCOME_UNKNOWN", "the node that served this page does not answer");
    }
    if (!response.ok) throw new Refusal(answer.code, answer.message);
    return answer;
  };

/**
 * Gathers a listing until it has `most` items. `next` is where to go on, if it has more.
 * @param {(start: any) => Promise<[Data[], any]>} fetchPage gives the items and the next start
 * @param {number} most @param {unknown} [start]
 * @returns {Promise<{items: Data[], next: any}>}
 */
export async function gather(fetchPage, most, start) {
  const items = [];
  for (let pages = 1; ; pages++) {
    const [found, next] = await fetchPage(start);
    items.push(...found);
    if (next === undefined || items.length >= most || pages === MOST_PAGES) return { items, next };
    start = next;
  }
}

/**
 * Retries under one operation ID, so a failover records it once.
 * @param {Call} call @param {string} caseId @param {Data} change
 */
export async function write(call, caseId, change) {
  const id = crypto.getRandomValues(new BigUint64Array(2)).join("-");
  const request = { case_id: caseId, operation_id: `console-${id}`, changes: [change] };
  const deadline = performance.now() + RETRYING_MS;
  for (let isUnknown = false; ; await pause(500)) {
    try {
      return await call("write", request);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      isUnknown ||= error.code === "OUTCOME_UNKNOWN";
      if (error.willPass && performance.now() < deadline) continue;
      const doubt = `It may or may not be recorded, so look before you try again: ${error.message}`;
      throw isUnknown ? new Refusal("OUTCOME_UNKNOWN", doubt) : error;
    }
  }
}

/** @type {(ms: number) => Promise<void>} */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
