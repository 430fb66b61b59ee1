import type { Page } from "@playwright/test";
import { button, expect, expectAccessible, PHONE, signInWith, summary, test } from "./support/test";

const listed = (page: Page, question: string) =>
  page.getByRole("list", { name: "Open requests" }).getByRole("link", { name: question });

test("a request arrives live, is sent back with a comment, and is then rejected", async ({ app, demo }) => {
  await app.getByRole("link", { name: /^Inbox/ }).click();
  await demo.run("ask", { question: "Is the draft good?" });
  await listed(app, "Is the draft good?").click();
  const request = app.getByRole("article");
  for (const text of ["Is the draft good?", "draft one", "Passedtest", "echo shipped"])
    await expect(request).toContainText(text);
  await expectAccessible(app);

  await app.getByLabel("Comment").fill("two");
  await button(app, "Retry").click();
  await expect(app.getByText("Sent back to run again")).toBeVisible();
  await listed(app, "Is the draft good?").and(app.locator(":not([aria-current])")).click();
  await expect(request).toContainText("draft two");
  await button(app, "Reject").click();
  await app.getByRole("link", { name: "Watch the run" }).click();
  await expect(summary(app)).toContainText("Stopped at accept");
});

test("a quorum takes two people, and a called workflow asks on its caller's page", async ({ app, demo }) => {
  const run = await demo.run("quorum");
  await app.goto(`${demo.url}/runs/${run}`);
  await button(app, "Approve").click();
  await expect(app.getByRole("article")).toContainText("1 of 2");
  await expect(button(app, "Approve")).toBeDisabled();

  await demo.api.POST("/api/v1/requests/{request}/decision", {
    params: { path: { request: run } },
    body: { choice: "approve" },
  });
  await expect(app.getByText(/it was approved already, by \S+ and robin/)).toBeVisible();
  await button(app, "Next request").click();
  await expect(app.getByRole("article")).toContainText("Does the caller see this?");
  await button(app, "Approve").click();
  await expect(summary(app)).toContainText("Succeeded");
});

test.describe("on a phone", () => {
  test.use({ viewport: PHONE, hasTouch: true, isMobile: true });

  test("a person signs in, reads a request and approves it", async ({ page, demo }) => {
    await demo.run("ask", { question: "Ship from the train?" });
    await page.goto(`${demo.url}/inbox`);
    await signInWith(page, await demo.token("operator", "ann"));
    await listed(page, "Ship from the train?").tap();
    await expect(page.getByRole("article")).toContainText("draft one");
    await expect(button(page, "Approve")).toBeInViewport({ ratio: 1 });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.width);
    await expectAccessible(page);

    await button(page, "Approve").tap();
    await page.getByRole("link", { name: "Watch the run" }).tap();
    await expect(summary(page)).toContainText("Succeeded");
    await expectAccessible(page);
  });
});
