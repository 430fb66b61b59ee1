import type { Page } from "@playwright/test";
import { button, card, expect, expectAccessible, expectStatuses, openNode, summary, tab, test } from "./support/test";

async function startStory(page: Page, title: string) {
  await button(page, `Run: ${title}`).click();
  await page.waitForURL(/\/runs\/\w+/);
}

test("a clean path succeeds, and its called run opens from its node", async ({ app }) => {
  await expectAccessible(app);
  await startStory(app, "A clean path");
  await expect(summary(app)).toContainText("Succeeded");
  await expectStatuses(app, { package: "succeeded", accept: "not_reached", staging: "succeeded" });
  await expect(card(app, "lint")).toHaveAttribute("data-evidence", "passed");
  const edge = (from: string, to: string) =>
    app.getByRole("img", { name: `Edge from ${from} to ${to}` }).locator("[data-way]");
  await expect(edge("package", "staging")).toHaveAttribute("data-way", "taken");
  await expect(edge("staging", "accept")).toHaveAttribute("data-way", "passed");
  await expectAccessible(app);

  await openNode(app, "accept");
  const panel = app.getByRole("complementary", { name: "Node accept" });
  await expect(panel).toContainText("Why it did not run");
  await expect(panel).toContainText('inputs.target = "staging"');
  await expectAccessible(app);

  await openNode(app, "package");
  await tab(app, "Inputs and outputs").click();
  const download = app.waitForEvent("download");
  await app.getByRole("link", { name: "dist/VERSION" }).click();
  expect((await download).suggestedFilename()).toBe("VERSION");

  await app.getByRole("link", { name: "Open the run that staging called" }).click();
  await expectStatuses(app, { smoke: "succeeded" });
  await app.getByRole("link", { name: "Called by staging" }).click();
  await expect(card(app, "staging")).toHaveAttribute("aria-expanded", "true");
});

test("a bad release is rolled back", async ({ app }) => {
  await startStory(app, "A release that rolls back");
  await expect(summary(app)).toContainText("Failed");
  await app.getByRole("link", { name: "Open the run that staging called" }).click();
  await expectStatuses(app, { smoke: "failed", restore: "succeeded" });
});

test("a passing fault heals, and the run can be replayed", async ({ app }) => {
  await startStory(app, "A fault that heals");
  await expect(summary(app)).toContainText("Succeeded");
  await expect(app.getByRole("application")).toContainText("round 1 of 3");
  await openNode(app, "fetch");
  await expect(app.getByRole("list", { name: "Attempts" }).getByRole("link")).toHaveCount(3);
  await app.keyboard.press("Escape");

  await app.getByRole("slider", { name: "Replay position" }).press("Home");
  await expectStatuses(app, { fetch: "pending", test: "pending" });
  await expect(app.getByRole("application")).not.toContainText("round 1 of 3");
  await button(app, "Step forward").click();
  await expectStatuses(app, { fetch: "running" });
  await app.reload();
  await expect(summary(app)).toContainText("Running fetch");
  await button(app, "Replay the run").click();
  await expectStatuses(app, { fetch: "succeeded" });
  await button(app, "Latest").click();
  await expect(summary(app)).toContainText("Succeeded");
  await expect(app).not.toHaveURL(/at=/);

  await tab(app, "Timeline").click();
  await expect(app.getByRole("button", { name: /fetch On the critical path/ })).toBeVisible();
  await expectAccessible(app);
});

test("an exception waits for a person, who approves it on the run's page", async ({ app }) => {
  await startStory(app, "An exception for a person");
  await expect(summary(app)).toContainText("Waiting for");
  const request = app.getByRole("article");
  await expect(request).toContainText("migrations-need-a-person");
  await expect(request).toContainText("migrations/002_pickup_time.sql");
  await expectAccessible(app);

  await app.getByLabel("Comment").fill("Read it twice");
  await button(app, "Approve").click();
  await expect(summary(app)).toContainText("Succeeded");
  await expect(app.getByRole("list", { name: "Events" })).toContainText("“Read it twice”");
  await tab(app, "Changes").click();
  await expect(app.getByRole("tabpanel")).toContainText("2 files changed");
  await tab(app, "Details").click();
  await expect(app.getByRole("link", { name: "dist/schema.sql" })).toBeVisible();
  await expectAccessible(app);
});

test("the same exception, rejected, is undone", async ({ app }) => {
  await startStory(app, "An exception for a person");
  await button(app, "Reject").click();
  await expect(summary(app)).toContainText("turned down");
  await expectStatuses(app, { generate: "rejected", publish: "not_reached" });
});

test("a permanent failure stops safely", async ({ app }) => {
  await startStory(app, "A failure that stops safely");
  await expect(summary(app)).toContainText("Failed");
  await expectStatuses(app, { test: "failed", deploy: "not_reached", take_back: "succeeded", report: "succeeded" });
  await openNode(app, "test");
  await expect(app.getByRole("log")).toContainText("FAIL");
  await expect(app.getByRole("combobox", { name: "Attempt" }).getByRole("option")).toHaveCount(2);
  await expectAccessible(app);

  await openNode(app, "patch");
  await app.getByRole("complementary").getByRole("tab", { name: "Changes" }).click();
  await expect(app.getByRole("complementary")).toContainText("1 file changed");
  await button(app, "Resume from patch…").click();
  await button(app, "Run patch again").click();
  await expect(card(app, "test")).toHaveAccessibleName(/visit 2/);
});
