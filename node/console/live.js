// Keeping a view current: draw it, wait for an entry or a few seconds, and draw it again.

import { Refusal, pause } from "./api.js";
import { h, update } from "./dom.js";

/** Presence and leases change without an entry. */
const WAIT_MS = 5000;
const IDLE_MS = 2000;
const REST_MS = 250;
const RETRY_MS = 1000;

const trouble = /** @type {Element} */ (document.querySelector("#trouble"));
/** @type {Date | undefined} */
let lostAt;

/**
 * Runs until `signal` aborts. A refusal that will not pass ends it, as an exception.
 * @param {View} view @param {Page} page @param {(drawing: Drawing) => void} draw @param {AbortSignal} signal
 */
export async function follow(view, page, draw, signal) {
  /** @type {Drawing | undefined} */
  let drawing;
  while (!signal.aborted) {
    try {
      const started = performance.now();
      if (drawing?.isStill) {
        await page.call("identify");
      } else {
        drawing = await view(page);
        if (signal.aborted) return;
        draw(drawing);
      }
      report(drawing.trouble);
      // A costly view takes no more than a third of anyone's time.
      await pause(Math.max(REST_MS, 2 * (performance.now() - started)));
      const { cursor } = drawing;
      await (cursor
        ? page.call("poll", { cursor, wait_ms: WAIT_MS, max_bytes: 1 })
        : pause(IDLE_MS));
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Refusal && error.willPass)) throw error;
      const isLost = await page.call("identify").then(
        () => false,
        (it) => it.willPass,
      );
      if (signal.aborted) return;
      if (!drawing)
        draw({ title: "Waiting", body: h("p.empty", `Trying again: ${error.message}`) });
      report(isLost ? error.message : undefined);
      await pause(RETRY_MS);
    }
    await untilSeen();
  }
}

/** @param {string} [cause] why the cluster is out of reach, if it is */
export function report(cause) {
  lostAt = cause ? (lostAt ?? new Date()) : undefined;
  const since = `Lost the cluster at ${lostAt?.toLocaleTimeString()}.`;
  const advice = ` This page may be out of date, and keeps trying: ${cause}.`;
  update(trouble, cause && h("p", h("strong", since), advice));
}

/** A hidden tab holds none of the browser's few connections. */
async function untilSeen() {
  while (document.hidden) {
    await new Promise((resolve) =>
      document.addEventListener("visibilitychange", resolve, { once: true }),
    );
  }
}
