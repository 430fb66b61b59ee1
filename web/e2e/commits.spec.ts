import { commitAll, git } from "./support/demo";
import { centre, commit, confirmCommit, dialog, FLOW, form, goToLine, input, test, yaml } from "./support/editing";
import { PLAIN } from "./support/samples";
import { button, card, expect, expectAccessible, FAILED_CONNECTION, PHONE, tab } from "./support/test";

test("a refused push is shown with its cause, and retried", async ({ app, demo, project }) => {
  await project.create({ [FLOW]: PLAIN });
  const relent = await project.refusePushes("main is frozen");
  await project.edit(app);
  await card(app, "gate").click();
  await app.keyboard.press("Delete");
  await button(app, "Commit…").click();
  await expect(dialog(app).getByRole("list", { name: "Summary" }).locator("b").first()).toHaveText(
    "Removes the approval before ship",
  );
  await confirmCommit(app);
  const warning = app.getByRole("alert").filter({ hasText: "Not pushed." });
  await expect(warning).toContainText("main is frozen");
  expect(await project.pushed()).toBe(PLAIN);

  await app.goto(`${demo.url}/workflows?project=${project.name}`);
  await expect(app.getByRole("row", { name: /flow\.yaml/ })).toContainText("Not pushed");
  await relent();
  await project.edit(app);
  await button(app, "Push again").click();
  await expect(warning).toBeHidden();
  expect(await project.pushed()).not.toContain("approval");
});

test("a conflict with the branch is settled by a person, and the rest merges", async ({ app, project }) => {
  await project.create({ [FLOW]: PLAIN });
  await project.edit(app);
  await card(app, "build").click();
  await input(app, "Timeout").fill("7m");
  await expect(app.getByText("Uncommitted changes")).toBeVisible();
  const theirs = PLAIN.replace("5m", "20m").replace("echo ship", "echo sail");
  await project.push({ [FLOW]: theirs }, "Take longer");

  await button(app, "Commit…").click();
  await expect(dialog(app)).toContainText("timeout: 20m");
  await expect(button(app, "Settle and review")).toBeDisabled();
  await button(app, "Keep the draft’s").click();
  await expectAccessible(app);
  await dialog(app).getByLabel("Result").fill("    timeout: 12m");
  await button(app, "Settle and review").click();
  await confirmCommit(app);
  expect(await project.pushed()).toBe(theirs.replace("20m", "12m"));
});

test("a new branch cannot be the tracked one, and a conflict says that the file has left the branch", async ({
  app,
  project,
}) => {
  await project.create({ [FLOW]: PLAIN });
  await project.edit(app);
  await input(app, "Description").fill("New");
  await button(app, "Commit…").click();
  await dialog(app).getByRole("radio", { name: "A new branch" }).click();
  await dialog(app).getByRole("textbox", { name: "Branch" }).fill("main");
  await button(app, "Commit and push").click();
  await expect(dialog(app)).toContainText("main is the tracked branch");
  await button(app, "Cancel").click();

  await git(project.checkout, "mv", FLOW, ".sluice/workflows/ci.yaml");
  await commitAll(project.checkout, "Rename it");
  await button(app, "Commit…").click();
  await expect(dialog(app)).toContainText("Someone has deleted or renamed this file on main");
  expect(await project.pushed()).toBe(PLAIN);
});

test("history shows each version on the graph, and restores one", async ({ app, project }) => {
  await project.create({ [FLOW]: PLAIN }, { [FLOW]: `${PLAIN}  lint:\n    check: "true"\n` });
  await project.edit(app);
  await tab(app, "History").click();
  await expect(card(app, "lint")).toHaveAttribute("data-mark", "added");
  await app.getByRole("button", { name: /Version 1/ }).click();
  await expect(card(app, "build")).toHaveAttribute("data-mark", "added");
  await expectAccessible(app);
  await button(app, "Restore this version").click();
  await expect(dialog(app).locator("[data-node=lint]")).toHaveAttribute("data-mark", "removed");
  await expect(dialog(app).getByLabel("Message")).toHaveValue(/^flow: restore the version of \w{7}\n/);
  await confirmCommit(app);
  expect(await project.pushed()).toBe(PLAIN);
});

test("a workflow is copied, renamed and deleted", async ({ app, project }) => {
  await project.create({ [FLOW]: PLAIN });
  await project.edit(app);
  const files = async () =>
    (await git(project.remote, "ls-tree", "--name-only", "main:.sluice/workflows")).trim().split("\n");
  async function choose(item: string, name?: string) {
    await button(app, "More for this file").click();
    await app.getByRole("menuitem", { name: item }).click();
    if (name) {
      await dialog(app).getByLabel("Name").fill(name);
      await app.keyboard.press("Enter");
    }
    await confirmCommit(app);
  }
  await choose("Make a copy", "second");
  expect(await project.pushed(".sluice/workflows/second.yaml")).toBe(PLAIN);
  await choose("Rename the file", "third");
  await expect(app).toHaveURL(/third\.yaml/);
  expect(await files()).toEqual(["flow.yaml", "third.yaml"]);
  await choose("Delete the file");
  await expect(app.getByRole("heading", { name: "Workflows" })).toBeVisible();
  expect(await files()).toEqual(["flow.yaml"]);
});

test("an editor commits a policy only to a new branch, and an admin to the tracked one", async ({
  app,
  demo,
  guest,
  project,
}) => {
  const file = ".sluice/policies/rules.yaml";
  await project.create({
    [FLOW]: PLAIN,
    [file]: "rules:\n  - name: no-shipping\n    when: step.id == 'ship'\n    then: ask\n",
  });
  const editor = await guest("editor", "noor");
  await editor.goto(`${demo.url}/workflows?project=${project.name}`);
  await editor.getByRole("link", { name: "rules" }).click();
  await goToLine(editor, "then: ask");
  await editor.keyboard.type("k");
  await expect(editor.getByRole("region", { name: "Mistakes" })).toContainText("askk");
  await editor.keyboard.press("Backspace");
  await editor.keyboard.type("\nreason: Ask first.");
  await button(editor, "Commit…").click();
  await expect(dialog(editor).getByRole("radio", { name: /tracked branch/ })).toBeDisabled();
  await dialog(editor).getByRole("textbox", { name: "Branch" }).fill("ask-first");
  await confirmCommit(editor);
  expect(await project.pushed(file, "ask-first")).toContain("Ask first.");
  expect(await git(project.remote, "log", "-1", "--format=%an", "ask-first")).toBe("noor\n");
  expect(await project.pushed(file)).not.toContain("Ask first.");

  await project.edit(app, file);
  // fill() would type before the editor has noticed its selection.
  await yaml(app).press("Control+a");
  await app.keyboard.insertText(
    "rules:\n  - {name: no-shipping, when: step.id == 'ship', then: deny, reason: Not today.}\n",
  );
  await commit(app);
  expect(await project.pushed(file)).toContain("then: deny");
  await project.edit(app);
  await app.getByLabel("Show what the policies decide").selectOption("own");
  await expect(card(app, "ship")).toHaveAccessibleName(/Denied by .*no-shipping/);

  await app.goto(`${demo.url}/audit?project=${project.name}&type=file_committed`);
  await expect(app.getByRole("row", { name: /File committed/ })).toHaveCount(2);
});

test("others are told of a commit, a proposal is amended, and a renamed file leads to its new name", async ({
  app,
  guest,
  project,
}) => {
  await project.create({ [FLOW]: PLAIN });
  const other = await guest("editor", "noor");
  for (const page of [app, other]) await project.edit(page);
  await input(other, "Description").fill("First");
  await button(other, "Commit…").click();
  await dialog(other).getByRole("radio", { name: "A new branch" }).click();
  await dialog(other).getByRole("textbox", { name: "Branch" }).fill("idea");
  await confirmCommit(other);
  await expect(app.getByText("noor committed the draft to the branch idea")).toBeVisible();

  await button(app, "Continue from idea").click();
  await expect(input(app, "Description")).toHaveValue("First");
  await input(app, "Description").fill("Second");
  await commit(app);
  expect(await project.pushed(FLOW, "idea")).toContain("Second");
  expect(await project.pushed()).toBe(PLAIN);

  await button(other, "More for this file").click();
  await other.getByRole("menuitem", { name: "Rename the file" }).click();
  await dialog(other).getByLabel("Name").fill("ship");
  await other.keyboard.press("Enter");
  await confirmCommit(other);
  await expect(app.getByText("noor renamed this file to ship")).toBeVisible();
  await expectAccessible(app);
  await button(app, "Open ship").click();
  await expect(card(app, "gate")).toBeVisible();
});

test("a commit's message outlasts Esc, and a lost reply and a double click make one commit", async ({
  app,
  expectedErrors,
  project,
}) => {
  expectedErrors.push(FAILED_CONNECTION);
  await project.create({ [FLOW]: PLAIN });
  await project.edit(app);
  await input(app, "Description").fill("New");
  await button(app, "Commit…").click();
  await dialog(app).getByLabel("Message").fill("My own words");
  await app.keyboard.press("Escape");
  await button(app, "Commit…").click();
  await app.route("**/draft/commit*", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(app, "Commit and push").click();
  await expect(dialog(app).getByRole("alert")).toBeVisible();
  await button(app, "Commit and push").dblclick();
  await expect(app.getByText(/^Committed \w+ to main, and pushed/)).toHaveCount(1);
  expect(await git(project.remote, "log", "--format=%s", "main")).toBe("My own words\nVersion 1\n");
});

test("a workflow's page has the committed layout, and a phone shows a node's form and a commit's warnings", async ({
  app,
  demo,
  project,
}) => {
  const nodes = { build: { x: 0, y: 0 }, gate: { x: 300, y: 0 }, ship: { x: 300, y: 150 } };
  await project.create({ [FLOW]: PLAIN, ".sluice/layouts/flow.json": JSON.stringify({ nodes }) });
  await app.goto(`${demo.url}/workflows/${project.name}/flow`);
  const drop = async () => (await centre(card(app, "gate"))).y - (await centre(card(app, "build"))).y;
  await expect.poll(drop).toBeCloseTo(0);

  await app.setViewportSize(PHONE);
  await project.edit(app);
  await card(app, "gate").click();
  await expect(input(app, "Approval")).toBeInViewport();
  await form(app).getByRole("button", { name: "Delete" }).click();
  await button(app, "Commit…").click();
  await expect(dialog(app).getByText("Removes the approval before ship", { exact: true })).toBeInViewport();
});
