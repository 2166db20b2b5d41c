// An application whose agents are in the middle of a release, made through `/v1`.

import { createHash, randomBytes, randomUUID } from "node:crypto";

type Data = Record<string, any>;

export const urls = process.env.BLACKBOARD_URL!.split(",");
export const operator = process.env.BLACKBOARD_ADMIN_TOKEN!;
export const CASE = "release/4.2";
const APPLICATION = "checkout";

/** Goes on through the next node while one is dead or the cluster has no leader. */
export async function call(
  token: string,
  operation: string,
  request: Data | string,
): Promise<Data> {
  const body = typeof request === "string" ? request : JSON.stringify(request);
  for (let attempt = 0; attempt < 200; attempt++) {
    const url = `${urls[attempt % urls.length]}/v1/${operation}`;
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(url, { method: "POST", headers, body }).catch(() => undefined);
    if (response?.ok) return response.json();
    if (response && response.status < 429) throw new Error(await response.text());
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  throw new Error(`no node answered ${operation}`);
}

export const administer = (operation: string, request: Data) =>
  call(operator, operation, { operation_id: randomUUID(), ...request });

export class Agent {
  token = `bb_${randomBytes(24).toString("hex")}`;

  static async issue(name: string, role = "agent"): Promise<Agent> {
    const agent = new Agent();
    const token_sha256 = createHash("sha256").update(agent.token).digest("base64");
    await administer("issue_token", { application: APPLICATION, name, role, token_sha256 });
    return agent;
  }

  call = (operation: string, request: Data | string) => call(this.token, operation, request);

  write = (changes: Data[], more: Data = {}) =>
    this.call("write", { case_id: CASE, operation_id: randomUUID(), changes, ...more });

  /** Gives the revision that it took. */
  add = async (change: Data, more: Data = {}): Promise<number> =>
    (await this.write([change], more)).revision;

  /** Claims a task, and does these to it. */
  async work(task_id: number, updates: Record<string, string>, more: Data = {}): Promise<void> {
    const { claim } = await this.write([{ claim_task: { task_id, claimant: randomUUID() } }], more);
    const change = ([action, text]: string[]) => ({ update_task: { task_id, action, text } });
    await this.write(Object.entries(updates).map(change), { claim, ...more });
  }
}

export const put = (path: string, content: string) => ({ put: { path, content, overwrite: true } });

async function deploy() {
  const agents = {
    planner: "Splits a release into tasks.",
    coder: "Changes the code.",
    tester: "Runs the suites and reads their failures.",
    writer: "Keeps the release notes.",
  };
  const names = [...Object.keys(agents), "maintainer"];
  const edges = (name: string) => names.filter((it) => it !== name);
  const grants = {
    read: true,
    publish: true,
    artifacts: true,
    manage: true,
    tasks: true,
    work: true,
    findings: true,
  };
  const members = [
    ...Object.entries(agents).map(([name, description]) => ({
      name,
      description,
      grants,
      capabilities: [name.replace(/e?r$/, "ing")],
      reading_tools: ["run_tests"],
      sends_to: edges(name),
      accept_from: edges(name),
    })),
    {
      name: "maintainer",
      person: true,
      grants: { read: true, sign_off: true },
      accept_from: edges("maintainer"),
    },
    { name: "guest", person: true, grants: { read: true, case_prefixes: ["release/"] } },
  ];
  await administer("deploy", {
    application: APPLICATION,
    manifest: { members, limits: { case_observations: 0 } },
  });
  const [planner, coder, tester, writer, maintainer, guest] = await Promise.all(
    [...names, "guest"].map((it) => Agent.issue(it)),
  );
  return {
    planner,
    coder,
    tester,
    writer,
    maintainer,
    guest,
    host: await Agent.issue("host", "host"),
  };
}

export type Board = Awaited<ReturnType<typeof release>>;

export async function release() {
  const team = await deploy();
  const { planner, coder, tester, writer, host } = team;
  await planner.add({ open: { goal: "Ship 4.2 without the double charge on retried payments." } });
  await planner.add(put("keys.txt", "the vault's combination"), { case_id: "private/keys" });
  const task = (title: string, terms: Data = {}) =>
    planner.add({ create_task: { title, ...terms } });
  const reproduce = await task("Reproduce the double charge", { capability: "testing" });
  const fix = await task("Make retries idempotent", {
    depends_on: [reproduce],
    needs_sign_off: true,
    priority: 0,
    description: "A retry must reuse the first attempt's key.",
  });
  const audit = await task("Audit past charges", { depends_on: [reproduce] });
  const notes = await task("Draft the release notes", {
    depends_on: [reproduce],
    capability: "writing",
  });
  const suite = await task("Run the payment suite", { depends_on: [fix], capability: "testing" });
  await task("Publish 4.2", { depends_on: [suite, notes, audit] });

  const conversation = { id: "run-17" };
  const observation = {
    tool: "run_tests",
    arguments: { suite: "payments" },
    result: { passed: 212, failed: ["retry_charges_once"] },
  };
  const { evidence_id } = await host.call("capture", {
    agent: "tester",
    conversation,
    observation,
  });
  const observed = await tester.add(
    { publish_evidence: evidence_id },
    { conversation, expected_revision: 7 },
  );
  await tester.work(reproduce, {
    complete: "It happens when the gateway times out after charging.",
  });
  const references = [
    { kind: "file", location: "src/pay.ts", first_line: 42 },
    { kind: "observation", revision: observed },
  ];
  const content = "Each attempt makes a new idempotency key, so the gateway sees two payments.";
  await tester.add({
    add_finding: {
      topic: "payments",
      title: "A retry charges the card again",
      content,
      severity: "critical",
      confidence: 0.95,
      references,
    },
  });
  const source = (key: string) =>
    `export async function pay(order: Order) {\n  return retry(() => gateway.charge(order, ${key}));\n}\n`;
  const first = await coder.add(put("src/pay.ts", source("newKey()")));
  await coder.add(put("src/pay.ts", source("order.id")));
  await coder.work(fix, {
    complete: "The key is now the order's ID, so a retry is the same payment.",
  });
  await tester.work(audit, { block: "The ledger refuses my credentials." });
  await writer.work(notes, { start: "" });
  await writer.add(put("NOTES.md", "# 4.2\n\n- A retried payment is charged once.\n"));
  const ask = await writer.add({
    send: {
      kind: "ask",
      to: "maintainer",
      text: "Should the notes say that affected customers get a refund?",
    },
  });
  return { ...team, ids: { reproduce, fix, audit, notes, suite, observed, first, ask } };
}
