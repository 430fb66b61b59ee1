import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import { chromium } from "./chromium";
import { Demo } from "./demo";
import { addJitter } from "./jitter";

interface Fixtures {
  needsBrowser: undefined;
  /** Console errors that this test brings about on purpose. Any other fails it. */
  expectedErrors: RegExp[];
  /** A page that is signed in as an admin, at the home page. */
  app: Page;
}

export const test = base.extend<Fixtures, { demo: Demo }>({
  demo: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const demo = await Demo.create();
      await use(demo);
      await demo.remove();
    },
    { scope: "worker" },
  ],
  needsBrowser: [
    // biome-ignore lint/correctness/noEmptyPattern: as above
    async ({}, use, test) => {
      test.skip(!chromium, "There is no browser.");
      await use(undefined);
    },
    { auto: true },
  ],
  // biome-ignore lint/correctness/noEmptyPattern: as above
  expectedErrors: ({}, use) => use([]),
  async page({ page, expectedErrors }, use) {
    await addJitter(page.context());
    const expectNoErrors = watchErrors(page, expectedErrors);
    await use(page);
    expectNoErrors();
  },
  async app({ page, demo }, use) {
    await page.goto(await demo.newLink());
    await expect(page.getByRole("heading", { name: "Home" })).toBeVisible();
    await use(page);
  },
});

export { expect };

export const FAILED_CONNECTION = /net::ERR_|WebSocket connection to .* failed/;

/** Any request can close while a page reads it, and the browser logs the server's answer as an error. */
const CLOSED_REQUEST = /status of 409 .*\/requests\/[\w-]+(\/diff)?$/;

/** Returns the check that a page has logged no error but those expected. */
export function watchErrors(page: Page, expected: RegExp[]) {
  const errors: string[] = [];
  page.on(
    "console",
    (message) => message.type() === "error" && errors.push(`${message.text()} ${message.location().url}`),
  );
  page.on("pageerror", (error) => errors.push(String(error.stack)));
  const isExpected = (error: string) => [CLOSED_REQUEST, ...expected].some((pattern) => pattern.test(error));
  return () => expect(errors.filter((error) => !isExpected(error))).toEqual([]);
}

export const PHONE = { width: 390, height: 844 };

export const card = (page: Page, node: string) => page.locator(`[data-node="${node}"]`);
export const summary = (page: Page) => page.getByRole("main").getByRole("status").and(page.locator("p"));
export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const tab = (page: Page, name: string) => page.getByRole("tab", { name, exact: true });

/** Opens a node's panel, and waits until that has replaced any other. */
export async function openNode(page: Page, node: string) {
  await card(page, node).click();
  await expect(page.getByRole("complementary", { name: `Node ${node}`, exact: true })).toBeVisible();
}

export async function expectStatuses(page: Page, statuses: Record<string, string>) {
  for (const [node, status] of Object.entries(statuses))
    await expect(card(page, node)).toHaveAttribute("data-status", status);
}

export async function signInWith(page: Page, token: string) {
  await page.getByLabel("Token").fill(token);
  await button(page, "Sign in").click();
}

/** Does something whose first request for a change reaches the server, while its answer never reaches the page. */
export async function losingTheAnswer(page: Page, act: () => Promise<void>) {
  const lost = page.waitForEvent("requestfailed", (request) => request.method() !== "GET");
  let isArmed = true;
  await page.route("**/api/v1/**", async (route) => {
    if (!isArmed || route.request().method() === "GET") return route.fallback();
    isArmed = false;
    await route.fetch();
    await route.abort("connectionreset");
  });
  await act();
  await lost;
}

/** Fails on a serious or critical finding of axe, in the light scheme or the dark. */
export async function expectAccessible(page: Page) {
  await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    await expect(page.locator("html")).toHaveAttribute("data-mantine-color-scheme", colorScheme);
    // The page has no frames, so axe need not open a second page to put their results together.
    const { violations } = await new AxeBuilder({ page })
      .options({ resultTypes: ["violations"] })
      .setLegacyMode()
      .analyze();
    const grave = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect
      .soft(
        grave.flatMap(({ id, nodes }) =>
          nodes.map(({ html, failureSummary }) => `${colorScheme} ${id}: ${html} ${failureSummary}`),
        ),
      )
      .toEqual([]);
  }
}
