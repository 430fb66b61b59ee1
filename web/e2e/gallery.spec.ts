import { dialog, saved, test } from "./support/editing";
import { button, card, expect, expectAccessible } from "./support/test";

test("a workflow is found in the catalog, and committed with its tests", async ({ app, demo, project }) => {
  await project.create({ Makefile: "test:\n\ttrue\n" });
  await app.goto(`${demo.url}/workflows?project=${project.name}`);
  await button(app, "From the catalog").click();
  const cards = dialog(app).getByRole("listitem");
  await expect(cards).toHaveCount(12);
  await expectAccessible(app);

  const search = dialog(app).getByRole("searchbox");
  await search.fill("zebra");
  await expect(app.getByText("No workflow has any of those words")).toBeVisible();
  await search.fill("fix this failing test");
  await expect(cards.first()).toContainText("Fix a bug with a failing test first");
  await cards.first().getByText("What to add to the project file").click();
  await expect(cards.first()).toContainText("default: {runtime:");

  await button(app, "Install bugfix").click();
  await expect(
    dialog(app)
      .getByText(/rings .sluice\/tests\/bugfix.yaml/)
      .first(),
  ).toBeVisible();
  await dialog(app)
    .getByRole("button", { name: /^Commit/ })
    .click();
  await expect(dialog(app)).toBeHidden();
  await expect(card(app, "red")).toBeAttached();
  expect(await project.pushed(".sluice/workflows/bugfix.yaml")).toContain("check: make test");
  expect(await project.pushed(".sluice/tests/bugfix.yaml")).toContain("cases:");

  await app.goto(`${demo.url}/workflows?project=${project.name}`);
  await button(app, "From the catalog").click();
  await expect(button(app, "Open bugfix")).toBeVisible();
});

test("release brings a policy, which takes an admin and then guards its approval", async ({
  app,
  demo,
  guest,
  project,
}) => {
  await project.create({ Makefile: "test:\n\ttrue\n" });
  const editor = await guest("editor", "noor");
  await editor.goto(`${demo.url}/workflows?project=${project.name}`);
  await button(editor, "From the catalog").click();
  await button(editor, "Install release").click();
  await expect(dialog(editor).getByText(/nly an admin commits policies/)).toBeVisible();

  await project.edit(app, ".sluice/workflows/release.yaml");
  await app.keyboard.press("Control+s");
  await dialog(app)
    .getByRole("button", { name: /^Commit/ })
    .click();
  await expect(dialog(app)).toBeHidden();
  expect(await project.pushed(".sluice/policies/deploys-are-gated.yaml")).toContain("require: [approval, check]");

  await card(app, "approve").click();
  await app.keyboard.press("Delete");
  await saved(app);
  await expect(app.getByText(/breaks deploys-are-gated/).first()).toBeVisible();
});
