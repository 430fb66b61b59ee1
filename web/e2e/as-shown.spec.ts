import { unwrap } from "../src/api/client";
import { runPath, workflowPath } from "../src/app/paths";
import type { Demo } from "./support/demo";
import { dialog, FLOW, test } from "./support/editing";
import { addGoal, column, scripted } from "./support/goals";
import {
  button,
  card,
  expect,
  expectAccessible,
  FAILED_CONNECTION,
  losingTheAnswer,
  openNode,
  PHONE,
  summary,
  tab,
} from "./support/test";

const REFUSED = /status of 409/;
const readGoal = (demo: Demo, goal: string) =>
  unwrap(demo.api.GET("/api/v1/goals/{goal}", { params: { path: { goal } } }));

test("a request that a colleague decides stays, says who, and a comment outlives a look at a log", async ({
  app,
  guest,
  demo,
  project,
}) => {
  await project.create({
    [FLOW]: `inputs: {to: {default: staging}}
nodes:
  build: {run: echo built}
  first: {needs: build, approval: 'Ship to \${{ inputs.to }}?'}
  second: {needs: build, approval: Drop the database?}`,
  });
  const run = await project.run(app);
  await expect(card(app, "first")).toContainText("Ship to staging?");
  await app.getByLabel("Comment").fill("Checked the log");
  await openNode(app, "build");
  await button(app, "Close the panel").click();
  await expect(app.getByLabel("Comment")).toHaveValue("Checked the log");

  const colleague = await guest("operator", "olga");
  await colleague.goto(demo.url + runPath(run));
  await button(colleague, "Approve").click();
  await expect(app.getByText(/it was approved already, by olga\. You had typed: “Checked the log”/)).toBeVisible();
  await expect(button(app, "Approve")).toBeHidden();
  await button(app, "Next request").click();
  await expect(app.getByRole("article")).toContainText("Drop the database?");
  await expect(app.getByLabel("Comment")).toHaveValue("");
});

test("the way to the next request can be read", async ({ app, demo, project }) => {
  await project.create({ [FLOW]: "nodes: {first: {approval: One?}, second: {approval: Two?}}" });
  await project.run(app);
  await expect(button(app, "Approve")).toBeVisible();
  await app.goto(`${demo.url}/inbox?project=${project.name}`);
  await button(app, "Approve").dblclick();
  await expect(app.getByRole("link", { name: "Next request" })).toBeVisible();
  await expectAccessible(app);
});

test("a run is started again on its branch and with its note, and a double click pauses once", async ({
  app,
  demo,
  project,
}) => {
  await project.createRemote({ [FLOW]: "nodes: {accept: {approval: Go?}}" });
  await project.push({ notes: "" }, "Begin", "feature");
  await project.fetch();
  const params = { path: { project: project.name, workflow: "flow" } };
  const body = { ref: "feature", meta: "For the launch" };
  const first = await unwrap(demo.api.POST("/api/v1/projects/{project}/workflows/{workflow}/runs", { params, body }));
  await app.goto(demo.url + runPath(first.id));
  await button(app, "Pause").hover();
  await app.mouse.down();
  await app.mouse.up();
  await expect(button(app, "Resume")).toBeEnabled();
  await button(app, "Resume").hover();
  await app.mouse.down({ clickCount: 2 });
  await app.mouse.up({ clickCount: 2 });
  await button(app, "Cancel").click();
  await dialog(app).getByLabel("Reason").fill("Wrong day");
  await app.mouse.click(5, 5);
  await app.keyboard.press("Escape");
  await expect(dialog(app)).toContainText("What you typed has not been sent");
  expect(await demo.read(first.id)).toMatchObject({ status: "paused" });
  await button(app, "Cancel the run").click();

  await app.getByRole("link", { name: "Run again" }).click();
  await button(app, "Start the run").click();
  await expect(button(app, "Approve")).toBeVisible();
  const second = await demo.read(app.url().split("/").at(-1) ?? "");
  expect(second).toMatchObject({ branch: "feature", commit: first.commit, meta: "For the launch" });
  expect(second.id).not.toBe(first.id);

  await app.goto(`${demo.url}/audit?type=run_ending&project=${project.name}`);
  await expect(app.getByRole("row").last()).toContainText(new RegExp(`Wrong day.*${project.name}`));
});

for (const workspace of ["none", "inplace"]) {
  test(`a run with workspace: ${workspace}, which takes no branch, is started again`, async ({ app, project }) => {
    await project.create({ [FLOW]: `{workspace: ${workspace}, nodes: {done: {end: succeeded}}}` });
    const first = await project.run(app);
    await app.getByRole("link", { name: "Run again" }).click();
    await button(app, "Start the run").click();
    await expect(summary(app)).toContainText("Succeeded");
    expect(app.url()).not.toContain(first);
  });
}

test("a goal ends up as its form shows, also if that is edited after a lost answer", async ({
  app,
  demo,
  expectedErrors,
  project,
}) => {
  expectedErrors.push(FAILED_CONNECTION);
  await project.create({ [FLOW]: "{workspace: none, nodes: {work: {wait: 1h}}}" });
  const goal = await addGoal(demo, project, { title: "Add tax", backlog: true });
  await app.goto(`${demo.url}/goals/${goal}`);
  await button(app, "Edit…").click();
  await dialog(app).getByLabel("Title").fill("Add VAT");
  await dialog(app).getByLabel("Description").fill("In the cart");
  await losingTheAnswer(app, () => button(app, "Save").click());
  await dialog(app).getByLabel("Title").fill("Add tax");
  await dialog(app).getByLabel("Description").fill("At the till");
  await button(app, "Save").click();
  await expect(dialog(app)).toBeHidden();
  expect(await readGoal(demo, goal)).toMatchObject({ title: "Add tax", description: "At the till" });
});

test("on a phone, Back closes a node's panel on the workflow's page", async ({ app, demo, project }) => {
  await project.create({ [FLOW]: "nodes: {build: {run: make}}" });
  await app.setViewportSize(PHONE);
  await app.goto(demo.url + workflowPath(project.name, "flow"));
  await card(app, "build").click();
  await expect(app.getByRole("complementary")).toBeVisible();
  await app.goBack();
  await expect(app.getByRole("complementary")).toBeHidden();
  await expect(card(app, "build")).toBeVisible();
});

test("a goal is cancelled though it changed stage meanwhile, and the dialog says what is merged", async ({
  app,
  demo,
  project,
}) => {
  const gate = demo.gate();
  await project.create({
    [FLOW]: `mode: autonomous
nodes:
  write: {run: 'until [ -e ${gate.path} ]; do sleep 0.05; done; echo new > file'}
  test: {needs: write, check: "true"}
  land: {needs: test, merge: main}
  review: {needs: land, approval: Is it met?, goal_state: review}`,
  });
  const goal = await addGoal(demo, project, { title: "Add a file" });
  await app.goto(`${demo.url}/goals?project=${project.name}`);
  await expect(column(app, "In progress")).toContainText("Add a file");
  await button(app, `Move ${goal}`).click();
  await app.getByRole("menuitem", { name: "Cancel the goal…" }).click();
  await gate.open();
  await expect(dialog(app)).toContainText("Its change is already merged");
  await expect.poll(async () => (await readGoal(demo, goal)).state).toBe("review");
  await button(app, "Cancel the goal").click();
  await expect(column(app, "Cancelled")).toContainText("Add a file");
});

test("a goal's page has the reviewer's notes and who accepted, and the last round promises no other", async ({
  app,
  demo,
  project,
}) => {
  await project.create({
    [FLOW]: `mode: autonomous
nodes:
  look: {agent: reviewer, prompt: Review it, outputs: {notes: string}}
  review: {needs: look, approval: Is it met?, goal_state: review}`,
    ...scripted(`cat >/dev/null; echo '{"notes": "The rounding is right"}'`, { limits: { rounds: 1 } }),
  });
  await app.goto(`${demo.url}/goals/${await addGoal(demo, project, { title: "Round" })}`);
  await expect(column(app, "Review")).toContainText("This is the last round that the limit allows");
  await app.getByLabel("Comment").fill("Well done");
  await button(app, "Accept").click();
  await expect(app.getByRole("article", { name: "Round 1" })).toContainText(
    /AcceptedBy .*“Well done”.*The rounding is right/,
  );
});

test("an edit of a goal overwrites nothing unseen, keeps its order, and is not dropped after a lost answer", async ({
  app,
  demo,
  expectedErrors,
  project,
}) => {
  expectedErrors.push(REFUSED, FAILED_CONNECTION);
  await project.create({ [FLOW]: "{workspace: none, nodes: {work: {wait: 1h}}}" });
  const goal = await addGoal(demo, project, { title: "Add tax", backlog: true, feature: "cart", order: 5 });
  await app.goto(`${demo.url}/goals/${goal}`);
  await button(app, "Edit…").click();
  await dialog(app).getByLabel("Description").fill("Mine");
  await dialog(app).getByLabel("Feature", { exact: true }).fill("tax");
  await unwrap(demo.api.PATCH("/api/v1/goals/{goal}", { params: { path: { goal } }, body: { description: "Theirs" } }));
  await button(app, "Save").click();
  await expect(dialog(app)).toContainText(/Theirs.*Someone else has changed the description/);
  await button(app, "Save").click();
  await expect(dialog(app)).toBeHidden();
  expect(await readGoal(demo, goal)).toMatchObject({ description: "Mine", feature: "tax", order: 5 });

  await app.goto(`${demo.url}/goals?project=${project.name}`);
  await button(app, "Add a goal").click();
  await dialog(app).getByLabel("Title").fill("Show tax");
  await losingTheAnswer(app, () => button(app, "Add the goal").click());
  await dialog(app).getByLabel("Description").fill("In the cart");
  await button(app, "Add the goal").click();
  await expect(dialog(app)).toContainText(/An earlier try went through as \S+, without your later edits/);
});

test("a rewind starts before the failure, and is led to a point from which it can merge", async ({
  app,
  demo,
  expectedErrors,
  project,
}) => {
  expectedErrors.push(REFUSED);
  await project.create({
    [FLOW]: `mode: autonomous
inputs: {count: {type: number, default: 1}}
nodes:
  write: {run: 'echo new > file; mkdir out; echo kept > out/built', artifacts: out}
  test: {needs: write, check: "true"}
  probe: {needs: test, for_each: [1, 2], run: 'test "$INPUT_COUNT" = 2 -o "$SLUICE_ITEM" = 1'}
  accept: {needs: probe, approval: Go?}
  land: {needs: accept, merge: main}
  tidy: {needs: land, always: true, run: "true"}`,
    ".gitignore": "out",
  });
  await project.run(app);
  await expect(summary(app)).toContainText("Failed at probe");
  await expect(card(app, "probe")).toContainText("1 of 2 failed");
  await button(app, "Rewind…").click();
  await expect(dialog(app).getByLabel("Start from").locator("option:checked")).toContainText("Before probe");
  await dialog(app).getByLabel("count").fill("");
  await button(app, "Start the new run").click();
  await expect(dialog(app)).toContainText("needs a number");
  await dialog(app).getByLabel("count").fill("2");
  await button(app, "Start the new run").click();
  await expect(dialog(app)).toContainText("land would be denied");
  await button(app, "Start from before test instead").click();
  await button(app, "Start the new run").click();
  await expect(summary(app)).toContainText("accept");
  await tab(app, "Details").click();
  await expect(app.getByRole("main")).toContainText("out/built");

  await app.goto(`${demo.url}/audit?type=run_started&project=${project.name}`);
  await expect(app.getByRole("main")).toContainText("rewound from before test");
});

test("a failed node's log has the reason, and on a phone Back closes its panel", async ({ app, project }) => {
  await project.create({ [FLOW]: "nodes: {build: {run: [no-such-program]}}" });
  await app.setViewportSize(PHONE);
  const run = await project.run(app);
  await expect(summary(app)).toContainText("Failed at build");
  await openNode(app, "build");
  await expect(app.getByRole("complementary").getByRole("alert")).toContainText("no-such-program");
  await tab(app, "Overview").click();
  await app.goBack();
  await expect(app.getByRole("complementary")).toBeHidden();
  expect(app.url()).toMatch(new RegExp(`/runs/${run}$`));
});

test("a pause of everything shows on every page", async ({ app, demo }) => {
  await unwrap(demo.api.POST("/api/v1/fleet/pause", { body: { scope: "everything" } }));
  await expect(app.getByRole("alert")).toContainText("robin paused everything");
  await button(app, "Resume everything").click();
  await expect(app.getByRole("alert")).toBeHidden();
});

test("Back keeps the scroll position, a search is trimmed, and an unknown project is not swapped", async ({
  app,
  demo,
  expectedErrors,
  project,
}) => {
  expectedErrors.push(/status of 404 .*project=gone/);
  await project.create({ [FLOW]: "{workspace: none, nodes: {done: {end: success}}}" });
  for (let count = 0; count < 25; count++) await demo.run("form", { title: "scroll" }, `Scroll ${project.name}`);
  await app.goto(`${demo.url}/runs`);
  // The list can have the same rows before the search, so the test waits for the search's own answer.
  const searched = app.waitForResponse(/search=Scroll/);
  await app.getByRole("searchbox").fill(`  Scroll ${project.name} `);
  await searched;
  await expect(app.getByRole("row")).toHaveCount(26);
  const last = app.getByRole("row").last();
  await last.getByRole("link").first().click();
  await expect(summary(app)).toBeVisible();
  await app.goBack();
  await expect(last).toBeInViewport();

  for (const page of ["settings/secrets", "triggers", "goals/queue", "workflows"]) {
    await app.goto(`${demo.url}/${page}?project=gone`);
    await expect(app.getByText("There is no project gone")).toBeVisible();
  }
  await expect(app.getByLabel("Project", { exact: true })).toHaveValue("gone");
});

test("reclaiming removes only what was listed", async ({ app, demo, project }) => {
  // The later run would take over a worktree, and leave nothing of the first to reclaim.
  await project.create({ [FLOW]: "workspace: none\nnodes: {work: {run: 'true'}}" });
  await project.run(app);
  await expect(summary(app)).toContainText("Succeeded");
  await app.goto(`${demo.url}/settings/worktrees?project=${project.name}`);
  await button(app, "See what would go").click();
  await expect(button(app, "Reclaim 1 item")).toBeVisible();
  const params = { path: { project: project.name, workflow: "flow" } };
  const later = await unwrap(
    demo.api.POST("/api/v1/projects/{project}/workflows/{workflow}/runs", { params, body: {} }),
  );
  await expect.poll(async () => (await demo.read(later.id)).status).toBe("succeeded");
  await button(app, "Reclaim 1 item").click();
  await expect(app.getByText("Reclaimed 1 item")).toBeVisible();
  expect((await demo.read(later.id)).reclaimed).toBeFalsy();
});
