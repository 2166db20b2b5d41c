// What a person does in the console. Takes a scenario's name, and a cluster from the environment.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";

import type { Page } from "playwright-core";

import { type Board, CASE, administer, operator, put, release, urls } from "./board.ts";
import { follow, inspect, lose, see, signIn, withPage } from "./browser.ts";

const pids = process.env.PIDS!.split(",").map(Number);
const leader = Number(process.env.LEADER);
const follower = (leader + 1) % urls.length;
const home = urls[follower];

const go = (page: Page, view: string, route: Record<string, unknown> = {}) =>
  page.goto(`${home}/#${view}?${new URLSearchParams(route as Record<string, string>)}`);

async function enter(page: Page, token: string): Promise<void> {
  await page.goto(home);
  await signIn(page, token);
  await see(page, "Needs attention");
}

const task = (page: Page, title: string) => page.locator("li.task", { hasText: title }).first();

async function signingIn(page: Page, { guest, host, maintainer }: Board): Promise<void> {
  await page.goto(home);
  await signIn(page, `bb_${"a".repeat(40)}`);
  await page.getByRole("status").getByText("token").waitFor();
  await signIn(page, host.token);
  await see(page, "reads no cases");
  await signIn(page, ` ${guest.token} `);
  await task(page, "Make retries idempotent").waitFor();
  assert.equal(await page.getByRole("button", { name: "Approve" }).count(), 0);
  await follow(page, "Cases");
  await page.getByRole("cell", { name: CASE }).waitFor();
  assert.equal(await page.getByText("private/keys").count(), 0);
  await go(page, "case", { id: "private/keys" });
  await see(page, "This cannot be shown");
  await follow(page, "Cluster");
  await see(page, "needs an operator's token");

  await follow(page, "Overview");
  await see(page, "Needs attention");
  await administer("revoke_token", { token_id: (await guest.call("identify", {})).token.token_id });
  await see(page, "You are signed out");
  assert.equal(await page.getByText("Make retries").count(), 0);

  const env = { ...process.env, BLACKBOARD_TOKEN: maintainer.token };
  const command = spawn("blackboard", ["console", "--no-browser", "--json"], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [ended, [line]] = [once(command, "exit"), await once(command.stdout, "data")];
  await page.goto(JSON.parse(line).link);
  await page.getByRole("button", { name: "Approve" }).waitFor();
  assert.deepEqual(
    [await ended, page.url().includes("bb_"), line.includes("bb_")],
    [[0, null], false, false],
  );
  await follow(page, "Cluster");
  await see(page, "3 of 3");
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Token").waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
}

async function failover(page: Page, { maintainer, coder }: Board): Promise<void> {
  await enter(page, maintainer.token);
  const draft = page.getByLabel("Your answer to writer");
  await draft.fill("Half a thought");
  process.kill(pids[leader], "SIGKILL");
  await coder.add(put("after-the-failover.txt", ""));
  await see(page, "after-the-failover.txt");
  await page.keyboard.type(", and the rest");
  assert.equal(await draft.inputValue(), "Half a thought, and the rest");

  await go(page, "case", { id: CASE });
  await see(page, "Ship 4.2");
  const other = pids[(leader + 2) % 3];
  process.kill(other, "SIGSTOP");
  await page.getByRole("alert").getByText("Lost the cluster").waitFor();
  await inspect(page, "lost");
  process.kill(other, "SIGCONT");
  const newest = await coder.add(put("after-the-outage.txt", ""));
  await see(page, "after-the-outage.txt");
  await lose(page, "Lost the cluster");
  const revisions = (await page.locator(".revision").allInnerTexts()).map(Number);
  assert.deepEqual(
    revisions,
    Array.from({ length: newest }, (_, index) => newest - index),
  );

  process.kill(pids[follower], "SIGKILL");
  await page.getByRole("alert").getByText("does not answer").waitFor();
}

async function timeTravel(page: Page, { maintainer, coder, ids }: Board): Promise<void> {
  await enter(page, maintainer.token);
  await go(page, "case", { id: CASE, tab: "artifacts", path: "src/pay.ts" });
  await see(page, "order.id");
  const slider = page.getByRole("slider");
  await slider.fill(String(ids.first));
  await see(page, "newKey()");
  const newest = await coder.add(put("src/pay.ts", "later"));
  await see(page, `${ids.first} of ${newest}`);
  assert.deepEqual(
    [await page.getByText("NOTES.md").count(), await page.getByText("later").count()],
    [0, 0],
  );

  await follow(page, "tasks");
  await task(page, "Make retries").getByText("pending").waitFor();
  await task(page, "Reproduce").getByText("completed").waitFor();
  await slider.focus();
  for (let steps = 0; steps < 2; steps++) await page.keyboard.press("ArrowLeft");
  await see(page, `${ids.first - 2} of`);
  await page.keyboard.press("ArrowLeft");
  await task(page, "Reproduce").getByText("held by tester").waitFor();
  await inspect(page, "past");
  for (const tab of ["findings", "messages", "artifacts"]) {
    await follow(page, tab);
    await see(page, new RegExp(`There are no (such )?${tab}`));
  }
  await follow(page, "Back to now");
  await see(page, "NOTES.md");
}

async function deciding(page: Page, { maintainer, planner, writer, ids }: Board): Promise<void> {
  await enter(page, maintainer.token);
  const stored = async (task_id: number) =>
    (await maintainer.call("get_task", { case_id: CASE, task_id })).task;
  const tabTo = async (name: string) => {
    const target = page.getByRole("button", { name }).first();
    for (
      let presses = 0;
      !(await target.evaluate((it) => it === document.activeElement));
      presses++
    ) {
      assert(presses < 50, `the keyboard does not reach ${name}`);
      await page.keyboard.press("Tab");
    }
  };
  // The node records the sign-off, and its answer is lost.
  await page.route("**/v1/write", (it) => it.fetch().then(() => it.abort()), { times: 1 });
  await tabTo("Approve");
  await page.keyboard.press("Enter");
  await see(page, `Task ${ids.fix} is approved.`);
  assert.deepEqual(
    [(await stored(ids.fix)).state, (await stored(ids.suite)).not_ready],
    ["completed", ""],
  );

  await task(page, "Audit").getByText("Take it from its holder").click();
  await task(page, "Audit").getByRole("button", { name: "Release the claim" }).click();
  await see(page, `Task ${ids.audit} is released.`);
  assert.equal((await stored(ids.audit)).state, "pending");

  const first = await planner.add({ create_task: { title: "Dropped" } });
  await planner.write([
    { create_task: { title: "Stranded", depends_on: [first] } },
    { update_task: { task_id: first, action: "cancel" } },
  ]);
  await task(page, "Stranded").waitFor();

  await page.getByLabel("Your answer to writer").fill("Yes, within five days.");
  await page.getByRole("button", { name: "Answer" }).click();
  await see(page, "Your answer is sent.");
  const { reply } = (await writer.call("get_message", { case_id: CASE, message_id: ids.ask })).mail;
  assert.deepEqual(
    [reply.author, reply.message.message.text],
    ["maintainer", "Yes, within five days."],
  );
  await lose(page, "unanswered");
}

async function hostileText(page: Page, { maintainer, coder }: Board): Promise<void> {
  const text = `<img src=x onerror=alert(1)><script>alert(2)<\\script>"'&id=main#[a](javascript:alert(3)) **b**`;
  const [where, long] = [{ case_id: text }, `${text} \u202egnp.exe ${"W".repeat(3000)}`];
  const observation = `{"tool": ${JSON.stringify(text)}, "result": {"constructor": 1, "big": 18446744073709551615, "7": [12.50, {}]}}`;
  await coder.call(
    "write",
    `{"case_id": ${JSON.stringify(text)}, "operation_id": "1", "expected_revision": 0, "changes": [{"publish": ${observation}}]}`,
  );
  const references = [{ kind: "url", location: "https://example.com/" }];
  await coder.write(
    [
      { create_task: { title: text, description: long } },
      { create_task: { title: text, depends_on: [2], needs_sign_off: true } },
      { open: { goal: long } },
      { set_status: text },
      { checkpoint: { name: text } },
      put(text, long),
      { add_finding: { topic: text, title: text, content: long, references } },
      { send: { kind: "ask", to: "maintainer", text: long } },
    ],
    where,
  );
  await coder.work(2, { block: long }, where);

  await enter(page, maintainer.token);
  const tabs = [
    { item: 1 },
    { tab: "tasks", item: 2 },
    { tab: "artifacts" },
    { tab: "artifacts", show: "changes" },
    { tab: "findings", item: 8 },
    { tab: "messages" },
  ];
  const views: [string, object?][] = [
    ["overview"],
    ["cases"],
    ["findings"],
    ["search", { query: text }],
    ...tabs.map((it): [string, object] => ["case", { id: text, ...it }]),
  ];
  for (const [index, [view, route]] of views.entries()) {
    await go(page, view, { ...route });
    await page.reload();
    await page.locator("main").getByText(text).first().waitFor();
    assert.equal(await page.locator("main :is(img, script, b, a:not([href^='#']))").count(), 0);
    assert(!(await page.locator("main").textContent())!.includes("\u202e"));
    assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), view);
    if (index === 0) await inspect(page, "hostile");
  }
  await follow(page, "timeline");
  await see(page, '{"constructor":1,"big":18446744073709551615,"7":[12.50,{}]}');
  await go(page, "case", { id: text, item: 1 });
  assert.match(
    (await page.locator("pre").last().textContent())!,
    /615,\n  "7": \[\n    12.50,\n    \{\}\n  \]\n\}$/,
  );
  const policy = (await fetch(home)).headers.get("content-security-policy");
  assert.match(
    policy!,
    /default-src 'none'; script-src 'self';.*require-trusted-types-for 'script'/,
  );
}

async function largeCase(page: Page, { maintainer, coder }: Board): Promise<void> {
  const change = (number: number) =>
    number % 10 === 0
      ? { create_task: { title: `Task number ${number}` } }
      : number % 100 === 1
        ? { send: { to: "tester", text: `Note number ${number}` } }
        : { publish: { tool: "count", result: `Entry number ${number}` } };
  for (let done = 0; done < 100_000; done += 100) {
    const changes = Array.from({ length: 100 }, (_, index) => change(done + index + 1));
    await coder.write(changes, { case_id: "large", expected_revision: done });
  }
  await enter(page, maintainer.token);
  let calls = 0;
  page.on("request", () => calls++);
  await go(page, "case", { id: "large" });
  await see(page, "Entry number 99999");
  assert(calls < 20, `${calls} calls`);
  await inspect(page, "large");
  await follow(page, "Older");
  await see(page, "Entry number 99959");
  await page.getByRole("slider").fill("50000");
  await see(page, "Entry number 49999");
  for (const [tab, text] of [
    ["tasks", "Task number 1000"],
    ["messages", "Note number 49901"],
  ]) {
    await follow(page, tab);
    await see(page, text);
    assert((await page.locator("*").count()) < 2000);
  }
  await follow(page, "Back to now");
  await coder.add({ send: { to: "tester", text: "One more" } }, { case_id: "large" });
  await see(page, "One more");
}

async function everyPage(page: Page, { maintainer, ids }: Board): Promise<void> {
  await page.goto(home);
  await see(page, "Sign in");
  await inspect(page, "sign-in");
  await enter(page, maintainer.token);
  await lose(page, "Signed in.");
  const pages: [string, string, object, string][] = [
    ["overview", "overview", {}, "The ledger refuses my credentials."],
    ["cases", "cases", {}, "private/keys"],
    ["agents", "agents", {}, "Splits a release into tasks."],
    ["findings", "findings", {}, "src/pay.ts:42"],
    ["timeline", "case", { id: CASE }, "captured"],
    ["observation", "case", { id: CASE, item: ids.observed }, "Cited by finding"],
    ["tasks", "case", { id: CASE, tab: "tasks" }, `it waits for task ${ids.fix} (review)`],
    ["task", "case", { id: CASE, tab: "tasks", item: ids.fix }, "Needed by task"],
    [
      "artifacts",
      "case",
      { id: CASE, tab: "artifacts", path: "src/pay.ts", show: "changes" },
      "-  return retry",
    ],
    ["messages", "case", { id: CASE, tab: "messages" }, "unanswered"],
  ];
  for (const [name, view, route, text] of pages) {
    await go(page, view, { ...route });
    await see(page, text);
    await inspect(page, name);
  }
  await page.keyboard.press("/");
  await page.getByRole("searchbox").waitFor();
  await page.keyboard.type("retry payments\n");
  await page.locator("mark", { hasText: "payments" }).first().waitFor();
  await inspect(page, "search");
  await follow(page, "A retry charges the card again");
  await see(page, "Cites observation");
  await follow(page, "Cluster");
  await signIn(page, operator);
  await see(page, /\d reads a second/);
  await page.getByRole("row", { name: "leader" }).waitFor();
  await inspect(page, "cluster");
}

const scenarios = { signingIn, failover, timeTravel, deciding, hostileText, largeCase, everyPage };
const [scenario, board] = [scenarios[process.argv[2] as keyof typeof scenarios], await release()];
await withPage((page) => scenario(page, board));
