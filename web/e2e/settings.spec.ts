import { dialog, FLOW, test } from "./support/editing";
import { button, expect, expectAccessible, summary, tab } from "./support/test";

test("an admin sets and removes a secret, an editor sees its name, and nobody its value", async ({
  app,
  demo,
  guest,
  project,
}) => {
  await project.create({ [FLOW]: "nodes: {ship: {run: 'true', secrets: DEPLOY_KEY}}" });
  const address = `${demo.url}/settings/secrets?project=${project.name}`;
  await app.goto(address);
  await tab(app, "Agents").click();
  await expect(app.getByRole("alert")).toContainText("not set: DEPLOY_KEY");
  await expect(app.getByRole("row", { name: /builder/ })).toContainText("Not set up");
  await expectAccessible(app);

  await app.getByRole("link", { name: "secrets" }).click();
  await button(app, "New secret").click();
  await dialog(app).getByLabel("Name").fill("DEPLOY_KEY");
  await dialog(app).getByLabel("Value").fill("open-sesame\nsecond-line");
  await expectAccessible(app);
  await button(app, "Store the secret").click();
  await expect(app.getByRole("row", { name: /DEPLOY_KEY/ })).toBeVisible();
  await button(app, "Replace DEPLOY_KEY").click();
  await expect(dialog(app).getByLabel("Value")).toBeEmpty();
  await button(app, "Cancel").click();
  expect(await app.content()).not.toContain("sesame");

  const editor = await guest("editor", "noor");
  await editor.goto(address);
  await expect(editor.getByRole("row", { name: /DEPLOY_KEY/ })).toBeVisible();
  await expect(editor.getByRole("tabpanel").getByRole("button")).toHaveCount(0);
  await tab(editor, "Worktrees").click();
  await expect(editor.getByText("This takes an admin")).toBeVisible();

  await button(app, "Remove DEPLOY_KEY").click();
  await button(app, "Remove the secret").click();
  await expect(app.getByText("This project has no secrets")).toBeVisible();
  await app.goto(`${demo.url}/audit?project=${project.name}`);
  await expect(app.getByRole("table")).toContainText(/Secret removed.*Secret set/);
});

test("a worktree is reclaimed only after a dry run, and its run names the ref", async ({ app, demo, project }) => {
  await project.create({ [FLOW]: "nodes: {edit: {run: echo new > new.txt}}" });
  const run = await project.run(app);
  await expect(summary(app)).toContainText("Succeeded");
  await app.goto(`${demo.url}/settings/worktrees?project=${project.name}`);
  await button(app, "See what would go").click();
  await expect(app.getByRole("table", { name: "What would go" })).toContainText(run);
  expect((await demo.read(run)).reclaimed).toBeFalsy();
  await expectAccessible(app);
  await button(app, "Reclaim 1 item").click();
  await app.getByRole("table", { name: "What went" }).getByRole("link").click();
  await expect(app.getByRole("tabpanel")).toContainText(`ReclaimedGet its filessluice checkout ${run}`);
});

test("an admin withdraws a project's host access, and grants it again", async ({ app, demo, project }) => {
  await project.create({ [FLOW]: "nodes: {hello: {run: 'true'}}" });
  await app.goto(`${demo.url}/settings/projects`);
  await button(app, `Withdraw the host access of ${project.name}`).click();
  await expectAccessible(app);
  await button(app, "Withdraw host access").click();
  await button(app, `Grant the host access of ${project.name}`).click();
  await button(app, "Grant host access").click();
  await expect(button(app, `Withdraw the host access of ${project.name}`)).toBeVisible();
});
