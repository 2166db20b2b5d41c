// For `make bench-features`: opens the view on each line of standard input, and prints the milliseconds.

import { createInterface } from "node:readline";

import { see, signIn, withPage } from "./browser.ts";

/** Runs in the page, until the view is painted. */
async function open(address: string): Promise<number> {
  const started = performance.now();
  await new Promise((resolve) => {
    const observer = new MutationObserver(() => resolve(observer.disconnect()));
    observer.observe(document.querySelector("main")!, { childList: true });
    location.hash = address;
  });
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - started;
}

await withPage(async (page) => {
  await page.goto(`${process.env.BLACKBOARD_URL}/#agents`);
  await signIn(page, process.env.BLACKBOARD_TOKEN!);
  await see(page, "other");
  for await (const address of createInterface({ input: process.stdin })) {
    const ms = await page.evaluate(open, address);
    if (/Refused|Waiting/.test(await page.title())) throw new Error(`${address} is not shown`);
    await page.evaluate(open, "agents");
    console.log(ms);
  }
});
