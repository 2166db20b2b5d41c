// The cluster: its members, its leader, their lag and their traffic.

import { h, svg } from "./dom.js";
import { badge, facts, name, section, table, tiles } from "./parts.js";
import { figure, size } from "./words.js";

const SAMPLES = 60;
const [WIDTH, HEIGHT] = [600, 80];

/** Each member's last report, and when it came. @type {Map<string, Data>} */
let earlier = new Map();
/** The whole cluster's calls a second, oldest first. @type {{reads: number, writes: number}[]} */
let samples = [];

/** @type {View} */
export async function cluster({ call }) {
  const { node, leader, term, members, problems } = await call("status");
  const now = performance.now();
  const rates = members.map((it) => rate(earlier.get(it.name), it.report, now));
  const total = (key) => rates.reduce((sum, it) => sum + (it?.[key] ?? 0), 0);
  if (rates.some(Boolean))
    samples = [...samples, { reads: total("reads"), writes: total("writes") }].slice(-SAMPLES);
  earlier = new Map(members.map((it) => [it.name, it.report && { ...it.report, at: now }]));

  const rows = members.map(({ name: member, voter, report, lag }, index) => [
    member,
    name(member),
    badge(member === leader ? "leader" : voter ? "follower" : "learner"),
    badge(!report ? "unreachable" : report.serving ? "serving" : "not serving"),
    report && figure(lag),
    ...["writes", "reads"].map((key) => rates[index] && figure(rates[index][key])),
    report && size(report.stored_bytes),
    report && size(report.disk_free_bytes),
    report?.version,
  ]);
  const heads = [
    "Member",
    "Role",
    "State",
    "Lag",
    "Writes/s",
    "Reads/s",
    "Tables",
    "Disk free",
    "Version",
  ];
  const serving = members.filter((it) => it.report?.serving).length;
  const body = [
    h("h1", "Cluster"),
    tiles([
      ["Leader", leader ?? "none"],
      ["Serving", `${serving} of ${members.length}`],
      ["Term", figure(term)],
      ["Seen from", node],
    ]),
    problems.length > 0 &&
      section(
        "Problems",
        h(
          "ul.rows",
          problems.map((it) => h("li.remark", it)),
        ),
      ),
    section(
      "Members",
      table(heads, rows),
      facts("Lag counts the entries of the log that a member has yet to apply."),
    ),
    section("Traffic", h("div.charts", chart("writes"), chart("reads"))),
  ];
  return {
    title: "Cluster",
    body,
    trouble: leader ? undefined : `${node} is in touch with no leader`,
  };
}

/** A restart sets a node's counts back to zero. @param {Data | undefined} before @param {Data | undefined} after @param {number} now */
function rate(before, after, now) {
  if (!before || !after) return undefined;
  const perSecond = (key) => (Math.max(0, after[key] - before[key]) * 1000) / (now - before.at);
  return { reads: perSecond("reads"), writes: perSecond("writes") };
}

/** @param {"reads" | "writes"} key */
function chart(key) {
  // A line needs two points.
  const values = [...samples.slice(0, 1), ...samples].map((it) => it[key]);
  const peak = Math.max(0, ...values);
  const step = WIDTH / Math.max(1, values.length - 1);
  const points = values.map(
    (it, index) => `${index * step},${HEIGHT - 2 - ((HEIGHT - 4) * it) / (peak || 1)}`,
  );
  const caption = values.length
    ? [
        h("strong", figure(values.at(-1) ?? 0)),
        ` ${key} a second `,
        h("span.dim", `peak ${figure(peak)}`),
      ]
    : `Counting ${key}…`;
  const frame = {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  };
  return h(
    "figure.card",
    h("figcaption", caption),
    svg("svg", frame, svg("polyline", { points: points.join(" ") })),
  );
}
