// A case: its heading, the slider over its revisions, and its tabs.

import { artifacts } from "./artifacts.js";
import { h } from "./dom.js";
import { findings } from "./findings.js";
import { messages } from "./messages.js";
import { caseLink, choices, facts, link, prose, time } from "./parts.js";
import { address, caseAddress, changed, number } from "./routes.js";
import { tasks } from "./tasks.js";
import { timeline } from "./timeline.js";
import { clipped, figure } from "./words.js";

/** @type {Map<string, Tab>} */
const TABS = new Map(Object.entries({ timeline, tasks, artifacts, findings, messages }));
const SLIDING_MS = 120;
const GOAL_CHARACTERS = 600;
const CHECKPOINTS = 10;
let sliding = 0;

/** @type {View} */
export async function caseView(page) {
  const { route, call } = page;
  const caseId = route.id ?? "main";
  // The shortest page, for the name of the cluster's history.
  const start = { case_id: caseId, after: 0, filter: { kinds: ["case"] } };
  const [now, { cursor }] = await Promise.all([
    call("get_case", { case_id: caseId }),
    call("poll", { cursor: start, max_bytes: 1 }),
  ]);
  const at = number(route.at);
  const [isPast, revision] = [at !== undefined, Math.min(at ?? Infinity, now.revision)];
  const shown = isPast ? await call("get_case", { case_id: caseId, at: { revision } }) : now;
  const tab = route.tab ?? "timeline";
  const content = await (TABS.get(tab) ?? timeline)({
    ...page,
    caseId,
    revision,
    isPast,
    historyId: cursor.history_id,
  });
  const tabs = [...TABS.keys()].map(
    (it) =>
      /** @type {[string, string, boolean]} */ ([
        it,
        caseAddress(caseId, { tab: it, at }),
        it === tab,
      ]),
  );
  const body = [
    heading(caseId, shown),
    slider(revision, now.revision, isPast),
    h(
      "div.tabs",
      choices("Parts of the case", tabs),
      link(address("search", { case: caseId }), "Search this case"),
    ),
    h("div", { "data-key": tab }, content),
  ];
  return { title: caseId, body, cursor: { case_id: caseId, after: now.revision } };
}

/** @param {string} caseId @param {Data} shown */
function heading(caseId, { status, opening, origin, expires_at_ms, checkpoints }) {
  const newest = checkpoints.toSorted((a, b) => a.revision - b.revision).slice(-CHECKPOINTS);
  return h(
    "div.heading",
    h("h1", h("bdi", caseId), " ", status && h("bdi.badge.plain", status)),
    prose(clipped(opening?.goal ?? "", GOAL_CHARACTERS)),
    facts(
      origin?.parent_id && ["forked from ", caseLink(origin.parent_id, { at: origin.revision })],
      expires_at_ms && ["expires ", time(expires_at_ms)],
      ...newest.map((it) => [
        "checkpoint ",
        link(changed({ at: it.revision, until: "" }), it.name),
      ]),
    ),
  );
}

/** @param {number} revision @param {number} newest @param {boolean} isPast */
function slider(revision, newest, isPast) {
  const oninput = ({ target: { value } }) => {
    clearTimeout(sliding);
    const target = changed({ at: value, until: "", item: "", version: "", page: "" });
    sliding = setTimeout(() => location.replace(target), SLIDING_MS);
  };
  return h(
    isPast ? "div.slider.past" : "div.slider",
    h("label", { for: "revision" }, "Revision"),
    h("input", { id: "revision", type: "range", min: 0, max: newest, value: revision, oninput }),
    h("span.position", isPast ? `${figure(revision)} of ${figure(newest)}` : figure(newest)),
    isPast
      ? h("a.button", { href: changed({ at: "", until: "" }) }, "Back to now")
      : h("span.badge.good", "live"),
  );
}
