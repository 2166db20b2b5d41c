// One entry, as a row of a timeline.

import { h } from "./dom.js";
import { badge, caseLink, facts, link, name, prose, time } from "./parts.js";
import { indented } from "./payloads.js";
import { caseAddress } from "./routes.js";
import { clipped, count, size } from "./words.js";

const BRIEF_CHARACTERS = 280;

/** What each action on a task is called once it is done. */
export const DEEDS = {
  create: "created",
  claim: "claimed",
  start: "started",
  block: "is blocked on",
  note: "left a note on",
  complete: "finished",
  fail: "failed at",
  release: "released",
  approve: "approved",
  reject: "rejected",
  cancel: "cancelled",
  retry: "retried",
  depend: "added dependencies to",
  lapse: "ended the lease of",
};

/** @type {(text: string) => Element} */
const quoted = (text) => h("q", h("bdi", text));

/** @type {(caseId: string) => Child} */
const otherCase = (caseId) => (caseId ? caseLink(caseId) : "a case that you may not read");

/**
 * For each kind of body: what its author did, and the text that goes with it.
 * @type {Record<string, (body: any, to: (route: Data) => string, entry: Data) => [Child, string?]>}
 */
const TELLINGS = {
  observation: (it, to, { revision, evidence_id }) => [
    ["published ", link(to({ item: revision }), it.tool), " ", origin(evidence_id)],
  ],
  artifact: ({ path, deleted, size: bytes }, to, { revision }) => [
    [
      deleted ? "deleted " : "wrote ",
      link(to({ tab: "artifacts", path, version: revision }), path),
      !deleted && h("span.dim", ` ${size(bytes)}`),
    ],
  ],
  task: ({ update, state, task }, to) => [
    [
      `${DEEDS[update.action]} `,
      link(to({ tab: "tasks", item: update.task_id }), `task ${update.task_id}`),
      " ",
      task ? quoted(task.title) : ["review", "failed"].includes(state) && badge(state),
    ],
    update.text || task?.description,
  ],
  plan: (it) => [
    ["set a plan of ", count(it.task_ids.length, "step"), it.name && [" named ", quoted(it.name)]],
    it.reasoning,
  ],
  finding: ({ finding_id, finding, state, reason }, to) => {
    const target = link(
      to({ tab: "findings", item: finding_id }),
      finding?.title ?? `finding ${finding_id}`,
    );
    return finding
      ? [["found ", target, " ", badge(finding.severity)], finding.content]
      : [["marked ", target, " ", badge(state)], reason];
  },
  message: ({ message }, to, { revision }) => [
    [
      link(
        to({ tab: "messages", item: revision }),
        { note: "wrote to", ask: "asked", reply: "answered" }[message.kind],
      ),
      " ",
      name(message.to),
    ],
    message.text,
  ],
  opening: (it) => ["opened the case", it.goal],
  status: (it) => [["set the status to ", quoted(it)]],
  checkpoint: (it, to) => [
    [`named revision ${it.revision} `, link(to({ at: it.revision }), it.name)],
  ],
  origin: (it) => [["forked this from ", otherCase(it.parent_id), ` at revision ${it.revision}`]],
  merged: (it) => [["merged ", otherCase(it.fork_id), ` up to revision ${it.through_revision}`]],
  omitted: () => ["wrote something that stayed in the parent"],
  erasure: () => ["erased the case"],
};

/** @type {(evidenceId?: string) => Element} */
const origin = (evidenceId) =>
  evidenceId
    ? badge("captured", "A host recorded this result as the tool gave it.")
    : badge("asserted", "Only its author says that the tool gave this result.");

/** @param {Data} entry @param {{withCase?: boolean, isWhole?: boolean}} [options] */
export function entryRow(entry, { withCase, isWhole } = {}) {
  const { case_id, revision, observation, provenance } = entry;
  const kind = Object.keys(TELLINGS).find((it) => it in entry);
  const to = (route) => caseAddress(case_id, route);
  const [deed, text = ""] = kind ? TELLINGS[kind](entry[kind], to, entry) : ["wrote an entry"];
  const conversation = observation?.conversation_id || entry.conversation_id;
  return h(
    "li.entry",
    { "data-key": `${revision} ${case_id}` },
    h(
      "a.revision",
      { href: to({ item: revision }), "aria-label": `Revision ${revision}` },
      revision,
    ),
    h(
      "div",
      h("p", name(entry.author), " ", deed),
      prose(isWhole ? text : clipped(text, BRIEF_CHARACTERS)),
      observation && payloads(observation, isWhole),
      isWhole && entry.opening?.metadata !== undefined && json(entry.opening.metadata),
      facts(
        time(entry.recorded_at_ms),
        withCase && caseLink(case_id),
        !withCase && conversation && ["conversation ", h("bdi", conversation)],
        provenance && [
          "merged by ",
          name(provenance.merged_by),
          " from ",
          otherCase(provenance.fork_id),
        ],
        isWhole && observation && ["the tool ran ", time(observation.observed_at_epoch * 1000)],
        isWhole && entry.evidence_id && `evidence ${entry.evidence_id}`,
        isWhole && ["operation ", h("bdi", entry.operation_id)],
      ),
    ),
  );
}

/** @type {(payload: string) => Element} */
const json = (payload) => h("pre", { tabindex: 0 }, indented(payload));

/** @param {Data} observation @param {boolean} [isWhole] */
function payloads({ arguments: given = "{}", result = "null" }, isWhole) {
  if (isWhole) return [h("h3", "Arguments"), json(given), h("h3", "Result"), json(result)];
  const brief = (payload) => clipped(payload, BRIEF_CHARACTERS / 2);
  return h("p.payload", h("bdi.dim", brief(given)), " → ", h("bdi", brief(result)));
}
