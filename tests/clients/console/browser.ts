// Headless Chromium, with a page that fails its test on any error or any request to elsewhere.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import axe from "axe-core";
import { type Page, chromium } from "playwright-core";

const QUIET =
  "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run";

export async function withPage(use: (page: Page) => Promise<void>): Promise<void> {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: QUIET.split(" ") });
  const page = await browser.newPage({ viewport: { width: 1280, height: 860 } });
  page.setDefaultTimeout(60_000);
  const faults: string[] = [];
  page.on("pageerror", (it) => faults.push(String(it)));
  page.on("dialog", (it) => (faults.push(`a dialog: ${it.message()}`), it.dismiss()));
  page.on(
    "console",
    (it) =>
      it.type() === "error" && !it.text().startsWith("Failed to load") && faults.push(it.text()),
  );
  await page.route(
    (url) => url.hostname !== "127.0.0.1",
    (it) => (faults.push(it.request().url()), it.abort()),
  );
  try {
    await use(page);
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(faults, (await page.locator("body").innerText()).slice(0, 3000));
    throw error;
  } finally {
    await browser.close();
  }
}

export const see = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();
export const lose = (page: Page, text: string | RegExp) =>
  page.getByText(text).first().waitFor({ state: "detached" });
export const follow = (page: Page, name: string) =>
  page.getByRole("link", { name, exact: true }).first().click();

export async function signIn(page: Page, token: string): Promise<void> {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

/** Checks names, roles and contrast in both themes. `SCREENSHOTS` names a folder for pictures. */
export async function inspect(page: Page, name: string): Promise<void> {
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: `${folder}/${name}-${colorScheme}.png` });
    const { violations } = await page.evaluate<axe.AxeResults>(
      "axe.run({runOnly: ['wcag2a', 'wcag2aa'], preload: false})",
    );
    assert.deepEqual(
      violations.map((it) => `${name} ${colorScheme} ${it.id}: ${it.nodes[0].html}`),
      [],
    );
  }
}
