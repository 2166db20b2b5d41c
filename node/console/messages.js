// Messages in threads, and answering an ask.

import { write } from "./api.js";
import { chosen } from "./connections.js";
import { h } from "./dom.js";
import { entriesOf } from "./history.js";
import { action, badge, caseLink, empty, facts, list, name, pager, prose, time } from "./parts.js";
import { number } from "./routes.js";
import { count } from "./words.js";

const THREADS = 20;
/** Of a longer thread, the first and the newest are shown. */
const THREAD_MESSAGES = 50;

/** @type {Tab} */
export async function messages(page) {
  const { entries, isWhole } = await entriesOf(page, "message");
  const [threadOf, answered] = [new Map(), new Set()];
  for (const entry of entries) {
    const { kind, parent_id } = entry.message.message;
    const thread = threadOf.get(parent_id) ?? [];
    thread.push(entry);
    threadOf.set(entry.revision, thread);
    if (kind === "reply") answered.add(parent_id);
  }
  const threads = [...new Set(threadOf.values())].sort(
    (a, b) => b.at(-1).revision - a.at(-1).revision,
  );
  const [item, skipped] = [number(page.route.item), number(page.route.page) ?? 0];
  const row = (entry) => messageRow(page, entry, answered.has(entry.revision));
  const drawn = ([first, ...rest]) => {
    const hidden = rest.length - THREAD_MESSAGES;
    const shown = rest.filter((it, index) => index >= hidden || it.revision === item);
    const gap =
      shown.length < rest.length &&
      h("li.dim", `${count(rest.length - shown.length, "more message")} in the timeline`);
    return h("ul.thread", row(first), gap, shown.map(row));
  };
  const others = threads
    .slice(skipped, skipped + THREADS)
    .filter((it) => it !== threadOf.get(item));
  return [
    item !== undefined &&
      threadOf.has(item) &&
      (await chosen(page, item, drawn(threadOf.get(item)))),
    list(
      others.map((it) => h("li", { "data-key": it[0].revision }, drawn(it))),
      threads.length ? "There are no other threads." : "There are no messages.",
    ),
    !isWhole && empty("Older messages are in the timeline, or move the slider back."),
    pager({
      Newest: skipped > 0 && { page: "" },
      Older: threads.length > skipped + THREADS && { page: skipped + THREADS },
    }),
  ];
}

/** @param {Page & {isPast?: boolean, caseId?: string}} page @param {Data} entry @param {boolean} isAnswered @param {Child} [more] */
export function messageRow(page, entry, isAnswered, more) {
  const { kind, to, text } = entry.message.message;
  const mayAnswer = kind === "ask" && !isAnswered && !page.isPast && to === page.me.token.name;
  return h(
    "li.message",
    { "data-key": `message ${entry.revision} ${entry.case_id}` },
    h(
      "p",
      kind === "ask" && [badge(isAnswered ? "answered" : "unanswered"), " "],
      name(entry.author),
      { note: " wrote to ", ask: " asked ", reply: " answered " }[kind],
      name(to),
    ),
    prose(text),
    facts(
      time(entry.recorded_at_ms),
      !page.caseId && caseLink(entry.case_id, { tab: "messages", item: entry.revision }),
    ),
    mayAnswer && answerForm(page, entry),
    more,
  );
}

/** @param {Page} page @param {Data} ask */
function answerForm({ act }, { case_id, revision, author, message }) {
  /** @param {Data} fields */
  const answer = async ({ text }) => {
    await write(act, case_id, { send: { kind: "reply", parent_id: revision, text } });
    // The answer stands even if this fails, and the ask then stays in the inbox as answered.
    await act("mark_mail", { sequences: [message.sequence], read: true }).catch(() => {});
    return "Your answer is sent.";
  };
  const attributes = {
    name: "text",
    rows: 1,
    required: true,
    placeholder: "Your answer",
    "aria-label": `Your answer to ${author}`,
  };
  return action(answer, h("textarea", attributes), h("button.primary", "Answer"));
}
