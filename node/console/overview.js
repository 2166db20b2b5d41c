// The first page: what the agents are doing, and what is stuck.

import { byPresence, lastCall, presence } from "./agents.js";
import { gather } from "./api.js";
import { CASES, askRows, mailRows, openWork, sortOut } from "./attention.js";
import { h } from "./dom.js";
import { entryRow } from "./entries.js";
import { link, list, name, section, tiles } from "./parts.js";
import { address } from "./routes.js";
import { count, figure, size } from "./words.js";

const LISTED_CASES = 5000;
const AGENTS = 12;
const ENTRIES = 8;

/** @type {View} */
export async function overview(page) {
  const { call, me } = page;
  const title = h("h1", "Overview");
  if (!me.member.grants.read) {
    const note = h("p.dim", "Your grants let you read no cases, so this is only your mail.");
    return {
      title: "Overview",
      body: [title, note, list(await mailRows(page), "You have no unread mail.")],
    };
  }
  const { cases, cursor, isCut } = await likelyCases(call);
  const [{ agents }, activity, mail, work] = await Promise.all([
    call("list_agents"),
    call("get_activity", { limit: 100 }),
    mailRows(page),
    openWork(call, cases),
  ]);
  const { stuck, moving } = sortOut(page, work, agents);
  const agentRow = (it) =>
    h(
      "li.agent",
      { "data-key": it.name },
      presence(it),
      name(it.name),
      h("span.dim", it.claims ? count(it.claims, "claim") : lastCall(it)),
    );
  const body = [
    title,
    activity.statistics && statistics(activity.statistics),
    h(
      "div.columns",
      h(
        "div",
        section(
          "Needs attention",
          list([...mail, ...stuck, ...askRows(page, activity.entries)], "Nothing seems stuck."),
        ),
        section("In progress", list(moving, "No other task is held.")),
        isCut &&
          h(
            "p.dim",
            `Tasks are shown for ${CASES} cases that were written lately. Each other case has its own under Cases.`,
          ),
      ),
      h(
        "div",
        section(
          "Agents",
          list(byPresence(agents).slice(0, AGENTS).map(agentRow), "There are none."),
          agents.length > AGENTS && link(address("agents"), `All ${agents.length}`),
        ),
        section(
          "Latest",
          list(
            activity.entries.slice(0, ENTRIES).map((it) => entryRow(it, { withCase: true })),
            "Nothing has been written lately.",
          ),
        ),
      ),
    ),
  ];
  return { title: "Overview", body, cursor };
}

/** The latest cases. Those that expire come last, since by default they hold no tasks. @param {Call} call */
async function likelyCases(call) {
  /** @type {Data | undefined} */
  let cursor;
  const fetchPage = async (after_case_id) => {
    const page = await call("list_cases", { after_case_id });
    cursor ??= page.cursor;
    return /** @type {[Data[], string]} */ ([page.cases, page.next_after_case_id]);
  };
  const { items, next } = await gather(fetchPage, LISTED_CASES);
  const expires = (it) => Number("expires_at_ms" in it);
  const open = items.filter((it) => !it.expired && !it.erased);
  open.sort((a, b) => expires(a) - expires(b) || b.updated_at_ms - a.updated_at_ms);
  return { cases: open.slice(0, CASES), cursor, isCut: open.length > CASES || next !== undefined };
}

/** @param {Data} statistics */
function statistics({ entries, stored_bytes, recorded }) {
  return tiles([
    ["Entries", figure(entries)],
    ["Observations", figure(recorded.observations)],
    ["Tasks completed", `${figure(recorded.completed_tasks)} of ${figure(recorded.tasks)}`],
    ["Findings", figure(recorded.findings)],
    ["Messages", figure(recorded.messages)],
    ["Stored", size(stored_bytes)],
  ]);
}
