import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { PROJECT } from "./support/demo";
import { button, expect, expectAccessible, openNode, summary, test } from "./support/test";

test.use({ expectedErrors: [/status of 400 .*\/decision$/] });

test("an approver fills in values, a callback answers, and the run shows both", async ({ app, demo }) => {
  const address = join(demo.folder, "address");
  await demo.addWorkflow("typed", {
    workspace: "none",
    nodes: {
      accept: { approval: "How far?", outputs: { percent: [10, 50], replicas: "number", note: "string" } },
      ship: {
        needs: "accept",
        risk: "high",
        // biome-ignore lint/suspicious/noTemplateCurlyInString: these are the workflow's expressions
        env: { PERCENT: "${{ nodes.accept.outputs.percent }}", URL: "${{ callbacks.scan }}" },
        run: `echo "$URL" > ${address}`,
      },
      scan: { needs: "ship", wait: "callback", outputs: { score: "number" } },
    },
  });
  await app.goto(`${demo.url}/runs/${await demo.run("typed")}`);
  await app.getByLabel("percent").selectOption("50");
  await app.getByLabel("replicas").fill("many");
  await app.getByRole("textbox", { name: "note" }).fill("<b>careful</b>");
  await button(app, "Approve").click();
  await expect(app.getByText(/replicas takes a number/i)).toBeVisible();
  await expectAccessible(app);

  await app.reload();
  await expect(app.getByLabel("percent")).toHaveValue("50");
  await app.getByLabel("replicas").fill("3");
  await button(app, "Approve").click();
  await expect(summary(app)).toContainText("Waiting for the callback of scan");
  await openNode(app, "accept");
  await expect(app.getByRole("complementary")).toContainText(/Filled in.*<b>careful<\/b>.*50.*3/);
  await openNode(app, "scan");
  await expect(app.getByRole("complementary")).toContainText("Waits for a callback");

  await fetch((await readFile(address, "utf8")).trim(), { method: "POST", body: '{"score": 97}' });
  await expect(app.getByRole("complementary")).toContainText(/The callback sent.*score.*97/);

  await app.goto(`${demo.url}/workflows/${PROJECT}/typed`);
  await button(app, "Status badge").click();
  await expect(app.getByRole("dialog")).toContainText(
    `[![typed](${demo.url}/api/v1/projects/${PROJECT}/workflows/typed/badge.svg)]`,
  );
  await expect(app.getByAltText("The badge of typed")).toHaveJSProperty("naturalHeight", 20);
});

test("a schedule is backfilled", async ({ app, demo }) => {
  await demo.addWorkflow("ledger", {
    workspace: "none",
    on: { schedule: [{ cron: "0 3 * * *", timezone: "Asia/Tokyo" }] },
    nodes: { work: { run: "true" } },
  });
  await app.goto(`${demo.url}/triggers`);
  await app
    .getByRole("row", { name: /ledger/ })
    .getByRole("link")
    .click();
  await button(app, "Backfill").click();
  const dialog = app.getByRole("dialog");
  await dialog.getByLabel("From").fill("2026-03-01T03:00");
  await dialog.getByLabel("To").fill("2026-03-03T02:59");
  await expect(dialog).toContainText("The range has 2 ticks, and 2 will run.");
  await dialog.getByRole("button", { name: "Backfill" }).dblclick();
  const past = app.getByRole("list", { name: "Past ticks" }).getByRole("listitem");
  await expect(past).toHaveText(Array(2).fill(/Succeeded.*Backfilled by/));
});
