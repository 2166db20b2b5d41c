// What is stuck, and why: the things that wait for a person, and the work that does not move.

import { gather } from "./api.js";
import { h } from "./dom.js";
import { messageRow } from "./messages.js";
import { action, badge, caseLink, facts, name } from "./parts.js";
import { HELD, listTasks, taskRow } from "./tasks.js";
import { count, duration } from "./words.js";

/** Tasks are listed case by case, so only this many cases are looked into. */
export const CASES = 100;
const TASKS = 50;
const MAIL = 20;
const SILENT_MS = 60_000;

/** For each case without open tasks, the revision at which that was so. @type {Map<string, number>} */
let settled = new Map();

/**
 * The open tasks of those cases. Pending ones may be very many, so only the first are there.
 * @param {Call} call @param {Data[]} cases
 */
export async function openWork(call, cases) {
  /** @param {Data} summary */
  const look = async ({ case_id, revision }) => {
    if (settled.get(case_id) === revision)
      return { case_id, revision, begun: [], pending: [], cancelled: [] };
    const [begun, pending, cancelled] = await Promise.all([
      listTasks(call, case_id, [...HELD, "review", "failed"], TASKS),
      listTasks(call, case_id, ["pending"], 1),
      listTasks(call, case_id, ["cancelled"], TASKS),
    ]);
    return {
      case_id,
      revision,
      begun: begun.items,
      pending: pending.items,
      cancelled: cancelled.items,
      hasMore: pending.next !== undefined,
    };
  };
  const work = await Promise.all(cases.map(look));
  const quiet = work.filter((it) => !it.begun.length && !it.pending.length);
  settled = new Map(quiet.map((it) => [it.case_id, it.revision]));
  return work;
}

/** The rows of what is stuck, the most pressing first, and of what moves. @param {Page} page @param {Data[]} work @param {Data[]} agents */
export function sortOut(page, work, agents) {
  const silences = new Map(agents.map((it) => [it.name, it.silent_ms]));
  const rows = { review: [], blocked: [], silent: [], failed: [], moving: [] };
  for (const { case_id, begun } of work) {
    for (const task of begun) {
      const silence = silences.get(task.holder);
      const isSilent = HELD.includes(task.state) && silence > SILENT_MS;
      const group = rows[task.state] ?? (isSilent ? rows.silent : rows.moving);
      const remark =
        isSilent && h("p.remark", name(task.holder), ` has made no call for ${duration(silence)}.`);
      if (group.length < TASKS) group.push(taskRow(page, case_id, task, remark));
    }
  }
  const stranded = work.flatMap((it) => strandedRows(page, it)).slice(0, TASKS);
  const unclaimed = work.flatMap((it) => unclaimedRows(page, it, agents)).slice(0, TASKS);
  return {
    stuck: [
      ...rows.review,
      ...rows.blocked,
      ...rows.silent,
      ...rows.failed,
      ...stranded,
      ...unclaimed,
    ],
    moving: rows.moving,
  };
}

/** Tasks that wait for one that has failed or was cancelled. @param {Page} page @param {Data} work */
function strandedRows(page, { case_id, begun, pending, cancelled }) {
  const ended = [...cancelled, ...begun.filter((it) => it.state === "failed")];
  const ids = new Set(ended.map((it) => it.task_id));
  return pending
    .filter((task) => task.terms.depends_on.some((it) => ids.has(it)))
    .map((it) => taskRow(page, case_id, it));
}

/** Ready tasks that no agent who is there can take. @param {Page} page @param {Data} work @param {Data[]} agents */
function unclaimedRows({ me }, { case_id, pending, begun, hasMore }, agents) {
  const ready = Map.groupBy(
    pending.filter((it) => !it.not_ready),
    (/** @type {Data} */ it) => it.terms.capability,
  );
  return [...ready].flatMap(([capability, tasks]) => {
    // An open application declares no capabilities, so there only a claim shows who has one.
    const able = agents.filter(
      (it) =>
        !it.person &&
        it.name !== me.token.name &&
        (!capability || it.capabilities.includes(capability)),
    );
    const isServed = me.deployment
      ? able.some((it) => it.presence !== "lost")
      : begun.some((it) => HELD.includes(it.state) && it.terms.capability === capability);
    if (isServed) return [];
    const cause = !me.deployment
      ? "Nobody is working on such a task."
      : able.length
        ? "Every agent that could take one is lost."
        : "No agent is deployed that could take one.";
    const amount = `${hasMore ? "At least " : ""}${count(tasks.length, "task is", "tasks are")} ready. `;
    return h(
      "li",
      { "data-key": `ready ${capability} ${case_id}` },
      h("p", badge("unclaimed"), " ", amount, cause),
      facts(
        caseLink(case_id, { tab: "tasks", show: "open" }),
        capability && ["needs ", h("bdi", capability)],
      ),
    );
  });
}

/** The person's unread mail. @param {Page} page */
export async function mailRows(page) {
  const fetchPage = async (after_sequence) => {
    const inbox = await page.call("read_inbox", { after_sequence });
    return /** @type {[Data[], number]} */ ([inbox.mail, inbox.next_after_sequence]);
  };
  /** @param {Data} mail */
  const row = async ({ entry }) => {
    const { case_id, revision, message } = entry;
    const isAsk = message.message.kind === "ask";
    const isAnswered =
      isAsk && "reply" in (await page.call("get_message", { case_id, message_id: revision })).mail;
    const markRead = () =>
      page
        .act("mark_mail", { sequences: [message.sequence], read: true })
        .then(() => "Marked as read.");
    return messageRow(
      page,
      entry,
      isAnswered,
      (!isAsk || isAnswered) && action(markRead, h("button", "Mark as read")),
    );
  };
  const { items } = await gather(fetchPage, MAIL, 0);
  return Promise.all(items.slice(0, MAIL).map(row));
}

/** The asks among recent entries that another agent has yet to answer. @param {Page} page @param {Data[]} entries */
export function askRows(page, entries) {
  const sent = (kind) => entries.filter((it) => it.message?.message.kind === kind);
  const answered = new Set(
    sent("reply").map((it) => `${it.message.message.parent_id} ${it.case_id}`),
  );
  const isOpen = (it) =>
    it.message.message.to !== page.me.token.name && !answered.has(`${it.revision} ${it.case_id}`);
  return sent("ask")
    .filter(isOpen)
    .slice(0, MAIL)
    .map((it) => messageRow(page, it, false));
}
