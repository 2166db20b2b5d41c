// A case's tasks: who holds each, why it waits, and what a person can do about it.

import { gather, write } from "./api.js";
import { chosen } from "./connections.js";
import { h } from "./dom.js";
import { DEEDS, entryRow } from "./entries.js";
import { graph } from "./graph.js";
import { entriesOf } from "./history.js";
import {
  action,
  badge,
  caseLink,
  choices,
  empty,
  facts,
  link,
  list,
  name,
  pager,
  prose,
  time,
} from "./parts.js";
import { caseAddress, changed, number } from "./routes.js";
import { between } from "./timeline.js";

export const HELD = ["claimed", "working", "blocked"];
const SELECTIONS = new Map([
  ["all", []],
  ["open", ["pending", ...HELD, "review"]],
  ["held", HELD],
  ["in review", ["review"]],
  ["failed", ["failed"]],
]);
const ROWS = 100;

/** @type {Tab} */
export async function tasks(page) {
  const { call, caseId, route, isPast } = page;
  const selection = route.show ?? "all";
  const [states, after] = [SELECTIONS.get(selection) ?? [], number(route.page) ?? 0];
  const past = isPast ? await pastTasks(page) : undefined;
  const isWanted = (it) => it.task_id > after && (!states.length || states.includes(it.state));
  const found = past
    ? { items: past.tasks.filter(isWanted), next: undefined }
    : await listTasks(call, caseId, states, ROWS, after);
  const shown = found.items.slice(0, ROWS);
  const next = found.items.length > ROWS ? shown[ROWS - 1].task_id : found.next;
  const item = number(route.item);
  return [
    item !== undefined && (await details(page, item, past?.tasks)),
    choices(
      "Which tasks",
      [...SELECTIONS.keys()].map((it) => [it, changed({ show: it, page: "" }), it === selection]),
    ),
    past?.isWhole === false &&
      empty("This case has so many task entries that its oldest tasks are left out here."),
    graph(shown, item),
    list(
      shown.map((it) => taskRow(page, caseId, it)),
      "There are no such tasks.",
    ),
    pager({ First: after > 0 && { page: "" }, More: next !== undefined && { page: next } }),
  ];
}

/** @param {Call} call @param {string} caseId @param {string[]} states @param {number} most */
export function listTasks(call, caseId, states, most, after = 0) {
  const fetchPage = async (after_task_id) => {
    const page = await call("list_tasks", { case_id: caseId, query: { states }, after_task_id });
    return /** @type {[Data[], number]} */ ([page.tasks, page.next_after_task_id]);
  };
  return gather(fetchPage, most, after);
}

/** The node keeps only today's tasks, but each entry says what state it left its task in. @param {CasePage} page */
async function pastTasks(page) {
  const { entries, isWhole } = await entriesOf(page, "task");
  const byId = new Map();
  for (const { task: event, author, revision } of entries.filter((it) => it.task)) {
    const { task_id, action, text, depends_on } = event.update;
    if (event.task)
      byId.set(task_id, { task_id, terms: { ...event.task }, creator: author, notes: [] });
    const task = byId.get(task_id);
    if (!task) continue;
    task.state = event.state;
    task.terms.depends_on = [...new Set([...task.terms.depends_on, ...depends_on])];
    if (action === "claim") task.holder = author;
    if (["pending", "failed", "cancelled"].includes(task.state))
      task.holder = task.result = undefined;
    if (action === "complete") task.result = event.update;
    else if (text) task.notes.push({ revision, author, action, text });
  }
  return { tasks: [...byId.values()], isWhole };
}

/** @param {CasePage} page @param {number} id @param {Data[]} [past] */
async function details(page, id, past) {
  const [entry] = id <= page.revision ? await between(page, Math.max(0, id - 1), id) : [];
  // A search can lead here from a plan, whose entry is no task.
  if (!entry?.task?.task)
    return entry && chosen(page, id, h("ul", entryRow(entry, { isWhole: true })));
  const task = past
    ? past.find((it) => it.task_id === id)
    : (await page.call("get_task", { case_id: page.caseId, task_id: id })).task;
  if (!task) return null;
  const { terms } = task;
  const note = (it) =>
    h("li", name(it.author), h("span.dim", ` ${DEEDS[it.action]} it`), prose(it.text));
  return chosen(page, id, [
    h("ul", taskRow(page, page.caseId, task, prose(terms.description))),
    facts(
      ["created by ", name(task.creator)],
      terms.type && h("bdi", terms.type),
      terms.needs_sign_off && "needs a sign-off",
      ...terms.requires.map((it) => ["requires ", h("bdi", it)]),
    ),
    task.notes.length > 0 && [h("h3", "Notes"), h("ul.notes", task.notes.map(note))],
  ]);
}

/** @param {Page & {isPast?: boolean, caseId?: string}} page @param {string} caseId @param {Data} task @param {Child} [remark] */
export function taskRow(page, caseId, task, remark) {
  const { task_id, terms, state, holder, attempts, lease_expires_at_ms } = task;
  const isTroubled = ["blocked", "failed"].includes(state) || (state === "pending" && attempts > 0);
  const word = isTroubled ? task.notes.findLast((it) => it.text)?.text : task.result?.text;
  const href = page.caseId
    ? changed({ item: task_id })
    : caseAddress(caseId, { tab: "tasks", item: task_id });
  return h(
    "li.task",
    // What was typed for one attempt never goes to the next.
    { "data-key": `task ${task_id} ${state} ${attempts} ${holder} ${caseId}` },
    h("p", badge(state), " ", link(href, terms.title), h("span.dim", ` task ${task_id}`)),
    remark,
    word && h("div.word", prose(word)),
    facts(
      !page.caseId && caseLink(caseId),
      holder && [HELD.includes(state) ? "held by " : "done by ", name(holder)],
      lease_expires_at_ms && ["lease ends ", time(lease_expires_at_ms)],
      state === "pending" && !page.isPast && (task.not_ready || "ready"),
      attempts > 1 && `attempt ${attempts} of ${terms.max_attempts}`,
      terms.capability && ["needs ", h("bdi", terms.capability)],
      (terms.priority ?? 2) !== 2 && `priority ${terms.priority}`,
    ),
    !page.isPast && page.me.member.grants.sign_off && decisions(page, caseId, task),
  );
}

/** @param {Page} page @param {string} caseId @param {Data} task */
function decisions({ act, me }, caseId, { task_id, state, holder }) {
  const decide = async (fields) => {
    await write(act, caseId, { update_task: { task_id, ...fields } });
    return `Task ${task_id} is ${DEEDS[fields.action] ?? "released"}.`;
  };
  const button = (selector, value, text) => h(selector, { name: "action", value }, text);
  // In a text area, Enter decides nothing.
  const text = h("textarea", {
    name: "text",
    rows: 1,
    placeholder: "A note, if you like",
    "aria-label": `A note on task ${task_id}`,
  });
  if (state === "review" && holder !== me.token.name) {
    return action(
      decide,
      text,
      button("button.primary", "approve", "Approve"),
      button("button", "reject", "Reject"),
    );
  }
  return (
    HELD.includes(state) &&
    h(
      "details",
      h("summary", "Take it from its holder"),
      action(decide, text, button("button", "revoke", "Release the claim")),
    )
  );
}
