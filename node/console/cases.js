// The cases that the token may read.

import { h } from "./dom.js";
import { badge, caseLink, empty, filters, pager, table, time } from "./parts.js";
import { figure } from "./words.js";

/** @type {View} */
export async function cases({ call, route }) {
  const page = await call("list_cases", { prefix: route.prefix, after_case_id: route.after });
  const next = page.next_after_case_id;
  const rows = page.cases
    .sort((a, b) => b.updated_at_ms - a.updated_at_ms)
    .map((it) => {
      const end = it.erased ? badge("erased") : it.expired && badge("expired");
      const expiry = end || (it.expires_at_ms ? time(it.expires_at_ms) : h("span.dim", "never"));
      return [
        it.case_id,
        end ? h("bdi", it.case_id) : caseLink(it.case_id),
        figure(it.revision),
        it.revision > 0 && time(it.updated_at_ms),
        expiry,
      ];
    });
  const body = [
    h("h1", "Cases"),
    filters(
      {},
      h("label", "IDs that start with", h("input", { name: "prefix", value: route.prefix })),
      h("button", "Filter"),
    ),
    (next || route.after) && h("p.dim", "Pages go by ID. Within one, the latest case is first."),
    rows.length
      ? table(["Case", "Entries", "Last written", "Expires"], rows)
      : empty("There are no such cases."),
    pager({ First: !!route.after && { after: "" }, More: !!next && { after: next } }),
  ];
  return { title: "Cases", body, cursor: page.cursor };
}
