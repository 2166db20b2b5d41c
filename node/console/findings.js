// Findings, of one case or of the whole application.

import { gather } from "./api.js";
import { chosen } from "./connections.js";
import { h } from "./dom.js";
import { badge, caseLink, choices, facts, link, list, name, pager, prose, time } from "./parts.js";
import { caseAddress, changed, itemAddress, number } from "./routes.js";
import { clipped } from "./words.js";

const SELECTIONS = new Map([
  ["all", {}],
  ["open", { states: ["published", "acknowledged"] }],
  ["high and critical", { severities: ["high", "critical"] }],
]);
const BRIEF_CHARACTERS = 600;

/** @type {View} */
export async function allFindings(page) {
  return {
    title: "Findings",
    body: [h("h1", "Findings"), await listing(page, { case_prefix: "" })],
  };
}

/** @type {Tab} */
export async function findings(page) {
  const scope = { case_id: page.caseId, at: { revision: page.revision } };
  const item = number(page.route.item);
  const one =
    item !== undefined &&
    item <= page.revision &&
    (await page.call("get_finding", { ...scope, finding_id: item })).finding;
  return [
    one && (await chosen(page, one.finding_id, h("ul", findingRow(one, { isWhole: true })))),
    await listing(page, scope),
  ];
}

/** @param {Page} page @param {Data} scope */
async function listing({ call, route }, scope) {
  const selection = route.show ?? "all";
  const fetchPage = async (page) => {
    const found = await call("list_findings", { ...scope, query: SELECTIONS.get(selection), page });
    return /** @type {[Data[], number]} */ ([found.findings, found.next_page]);
  };
  const { items, next } = await gather(fetchPage, 20, number(route.page));
  return [
    choices(
      "Which findings",
      [...SELECTIONS.keys()].map((it) => [it, changed({ show: it, page: "" }), it === selection]),
    ),
    list(
      items.map((it) => findingRow(it, { withCase: !scope.case_id, at: route.at })),
      "There are no such findings.",
    ),
    pager({ Newest: !!route.page && { page: "" }, Older: next !== undefined && { page: next } }),
  ];
}

/** @param {Data} found @param {{withCase?: boolean, isWhole?: boolean, at?: string}} options */
function findingRow(found, { withCase, isWhole, at }) {
  const { case_id, finding_id, finding, state, moves } = found;
  const move = ({ author, finding: it }) =>
    h("li", name(author), h("span.dim", ` marked it ${it.state}`), prose(it.reason));
  return h(
    "li",
    { "data-key": `${finding_id} ${case_id}` },
    h(
      "p",
      badge(finding.severity),
      " ",
      link(caseAddress(case_id, { tab: "findings", item: finding_id, at }), finding.title),
      " ",
      badge(state),
    ),
    prose(isWhole ? finding.content : clipped(finding.content, BRIEF_CHARACTERS)),
    facts(
      name(found.author),
      time(found.recorded_at_ms),
      withCase && caseLink(case_id),
      ["topic ", h("bdi", finding.topic)],
      finding.confidence !== undefined && `${Math.round(finding.confidence * 100)}% confident`,
      found.expires_at_ms && ["expires ", time(found.expires_at_ms)],
    ),
    finding.references.length > 0 &&
      facts(...finding.references.map((it) => reference(case_id, it))),
    isWhole && moves.length > 0 && h("ul.notes", moves.map(move)),
  );
}

/** An agent's URL stays text, like all else that it writes. @param {string} ownCase @param {Data} reference */
function reference(ownCase, { kind, location, revision, case_id, first_line, last_line }) {
  const lines = first_line ? `:${first_line}${last_line > first_line ? `-${last_line}` : ""}` : "";
  if (location) return h("code", h("bdi", location + lines));
  // Only an artifact's entry knows its path.
  const item = {
    case_id: case_id || ownCase,
    kind: kind === "artifact" ? "" : kind,
    item_id: revision,
    revision,
  };
  return link(itemAddress(item), `${kind} ${revision}${lines}`, case_id && ` in ${case_id}`);
}
