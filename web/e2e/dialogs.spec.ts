import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Locator, Page } from "@playwright/test";
import { unwrap } from "../src/api/client";
import type { AuditType } from "../src/api/types";
import { workflowPath } from "../src/app/paths";
import { type Demo, git } from "./support/demo";
import { dialog, FLOW, input, type Project, saved, test, textOf } from "./support/editing";
import { addGoal, column, scripted } from "./support/goals";
import { listen } from "./support/loopback";
import { PLAIN } from "./support/samples";
import { button, card, expect, FAILED_CONNECTION, losingTheAnswer, summary } from "./support/test";

interface World {
  app: Page;
  demo: Demo;
  project: Project;
}

interface Case {
  /** Opens the dialog and fills it in. */
  open: (world: World) => Promise<void>;
  submit: string;
  /** The kind of audit entry that it leaves. */
  leaves: AuditType;
}

const asks = "nodes: {work: {run: 'true'}, accept: {needs: work, approval: Go?}}\n";
const reviewed = "{workspace: none, nodes: {review: {approval: Met?, goal_state: review}}}";
const rolledBack = `nodes:
  accept: {approval: Go?}
  deploy: {needs: accept, run: "true"}
  smoke: {needs: deploy, check: "false", transitions: [{on: failure, to: undo}]}
  undo: {run: "true"}`;

const fill = (app: Page, label: string, text: string) => dialog(app).getByLabel(label, { exact: true }).fill(text);

async function openSettings({ app, demo, project }: World, tab: string) {
  await project.createRemote({ [FLOW]: asks });
  await project.setSecret("OLD", "an old value");
  await app.goto(`${demo.url}/settings/${tab}?project=${project.name}`);
}

async function openRun({ app, project }: World, flow = asks) {
  await project.create({ [FLOW]: flow });
  await project.run(app);
  await expect(button(app, "Approve")).toBeVisible();
}

/** Shows a board on which one goal is shelved, or waits in its review, and returns the goal's id. */
async function openBoard({ app, demo, project }: World, { backlog = true } = {}) {
  const steward = scripted(`cat >/dev/null; echo '{"goals": []}'`, { limits: { rounds: 1 } });
  await project.create({ [FLOW]: reviewed, ...steward });
  const id = await addGoal(demo, project, { title: "Add tax", backlog });
  await app.goto(`${demo.url}/goals?project=${project.name}`);
  await expect(column(app, backlog ? "Backlog" : "Review")).toContainText("Add tax");
  return id;
}

/** Opens a draft with one change, and selects its first node. */
async function openDraft({ app, project }: World) {
  await project.create({ [FLOW]: PLAIN });
  await project.edit(app);
  await card(app, "build").click();
  await input(app, "Timeout").fill("7m");
  await expect(app.getByText("Uncommitted changes")).toBeVisible();
  await saved(app);
  await card(app, "build").click();
}

async function move(app: Page, goal: string, item: string) {
  await button(app, `Move ${goal}`).click();
  await app.getByRole("menuitem", { name: item }).click();
}

const cases: Record<string, Case> = {
  "start a run": {
    async open({ app, demo, project }) {
      await project.create({ [FLOW]: asks });
      await app.goto(demo.url + workflowPath(project.name, "flow", "", { start: "new" }));
    },
    submit: "Start the run",
    leaves: "run_started",
  },
  "cancel a run": {
    async open(world) {
      await openRun(world);
      await button(world.app, "Cancel").click();
    },
    submit: "Cancel the run",
    leaves: "run_ending",
  },
  "rewind a run": {
    async open(world) {
      await openRun(world);
      await button(world.app, "Rewind…").click();
    },
    submit: "Start the new run",
    leaves: "run_started",
  },
  "resume after a rollback": {
    async open(world) {
      await openRun(world, rolledBack);
      await button(world.app, "Approve").click();
      await expect(summary(world.app)).toContainText("Failed at smoke");
      await button(world.app, "Resume from deploy…").click();
    },
    submit: "Run deploy again",
    leaves: "run_resumed",
  },
  "add a goal": {
    async open(world) {
      await openBoard(world);
      await button(world.app, "Add a goal").click();
      await dialog(world.app).getByLabel("Title").fill("Round the total");
    },
    submit: "Add the goal",
    leaves: "goal_added",
  },
  "edit a goal": {
    async open(world) {
      await world.app.goto(`${world.demo.url}/goals/${await openBoard(world)}`);
      await button(world.app, "Edit…").click();
      await fill(world.app, "Description", "For each country");
    },
    submit: "Save",
    leaves: "goal_changed",
  },
  "split a goal": {
    async open(world) {
      await world.app.goto(`${world.demo.url}/goals/${await openBoard(world)}`);
      await button(world.app, "Split…").click();
    },
    submit: "Ask the Steward",
    leaves: "run_started",
  },
  "cancel a goal": {
    open: async (world) => move(world.app, await openBoard(world), "Cancel the goal…"),
    submit: "Cancel the goal",
    leaves: "goal_moved",
  },
  "accept a goal": {
    open: async (world) => move(world.app, await openBoard(world, { backlog: false }), "Accept…"),
    submit: "Accept the goal",
    leaves: "request_answered",
  },
  "decline a goal": {
    open: async (world) => move(world.app, await openBoard(world, { backlog: false }), "Decline…"),
    submit: "Decline the goal",
    leaves: "request_answered",
  },
  "retry a goal": {
    async open(world) {
      const goal = await openBoard(world);
      await world.demo.cli("goals", "cancel", goal);
      await expect(column(world.app, "Cancelled")).toContainText("Add tax");
      await move(world.app, goal, "Try again…");
    },
    submit: "Retry the goal",
    leaves: "run_started",
  },
  "edit several goals": {
    async open(world) {
      await world.app.getByLabel(`Select ${await openBoard(world)}`, { exact: true }).check();
      await button(world.app, "Edit…").click();
      await fill(world.app, "Priority", "4");
    },
    submit: "Save",
    leaves: "goal_changed",
  },
  "cancel several goals": {
    async open(world) {
      await world.app.getByLabel(`Select ${await openBoard(world)}`, { exact: true }).check();
      await button(world.app, "Cancel them…").click();
    },
    submit: "Cancel 1 goal",
    leaves: "goal_moved",
  },
  "set a limit": {
    async open({ app, demo }) {
      await app.goto(`${demo.url}/goals/limits`);
      await button(app, "Change global").click();
      await fill(app, "At most", "12");
    },
    submit: "Save",
    leaves: "limit_set",
  },
  "add a project": {
    async open({ app, demo, project }) {
      await project.publish({ [FLOW]: asks });
      await app.goto(`${demo.url}/settings/projects`);
      await button(app, "Add a project").click();
      await dialog(app).getByLabel("Path or URL").fill(project.url);
    },
    submit: "Add the project",
    leaves: "project_added",
  },
  "change a project's branch": {
    async open(world) {
      await openSettings(world, "projects");
      await world.project.push({ notes: "" }, "Begin", "next");
      await world.project.fetch();
      await button(world.app, `Change the branch of ${world.project.name}`).click();
      await dialog(world.app).getByLabel("Tracked branch").fill("next");
    },
    submit: "Save",
    leaves: "project_changed",
  },
  "make a push webhook": {
    async open(world) {
      await openSettings(world, "projects");
      await button(world.app, `Set up the push webhook of ${world.project.name}`).click();
    },
    submit: "Make the secret",
    leaves: "secret_set",
  },
  "remove a project": {
    async open(world) {
      await openSettings(world, "projects");
      await button(world.app, `Remove ${world.project.name}`).click();
    },
    submit: "Remove the project",
    leaves: "project_removed",
  },
  "store a secret": {
    async open(world) {
      await openSettings(world, "secrets");
      await button(world.app, "Replace OLD").click();
      await dialog(world.app).getByRole("textbox").fill("a newer value");
    },
    submit: "Store the secret",
    leaves: "secret_set",
  },
  "remove a secret": {
    async open(world) {
      await openSettings(world, "secrets");
      await button(world.app, "Remove OLD").click();
    },
    submit: "Remove the secret",
    leaves: "secret_removed",
  },
  "store a credential": {
    async open({ app, demo, project }) {
      await project.publish({ [FLOW]: asks });
      await git(project.remote, "update-server-info");
      const forge = await listen(async ({ url = "" }, response) => {
        const file = await readFile(join(demo.folder, new URL(url, forge.url).pathname)).catch(() => undefined);
        response.writeHead(file ? 200 : 404).end(file);
      });
      await unwrap(demo.api.POST("/api/v1/projects", { body: { path: `${forge.url}/${project.name}.git` } }));
      await app.goto(`${demo.url}/settings/projects`);
      await button(app, `Set the credential of ${project.name}`).click();
      await dialog(app).getByLabel("Token or key").fill("ann:her-token");
    },
    submit: "Try it and store it",
    leaves: "secret_set",
  },
  "commit a draft": {
    async open(world) {
      await openDraft(world);
      await button(world.app, "Commit…").click();
    },
    submit: "Commit and push",
    leaves: "file_committed",
  },
  "try a draft": {
    async open(world) {
      await openDraft(world);
      await button(world.app, "Try this draft").click();
    },
    submit: "Start the run",
    leaves: "run_started",
  },
  "create a token": {
    async open({ app, demo, project }) {
      await app.goto(`${demo.url}/settings/tokens`);
      await button(app, "New token").click();
      await dialog(app).getByRole("textbox", { name: "Name" }).fill(project.name);
    },
    submit: "Create the token",
    leaves: "token_created",
  },
  "revoke a token": {
    async open({ app, demo, project }) {
      await unwrap(demo.api.POST("/api/v1/tokens", { body: { name: project.name, role: "viewer" } }));
      await app.goto(`${demo.url}/settings/tokens`);
      await button(app, `Revoke ${project.name}`).click();
    },
    submit: "Revoke the token",
    leaves: "token_revoked",
  },
};

/** Counts the entries of a kind, other than those of the demo's own schedules. */
async function count(demo: Demo, type: AuditType) {
  const { items } = await unwrap(demo.api.GET("/api/v1/audit", { params: { query: { type, limit: 500 } } }));
  return items.filter(({ actor }) => actor !== "schedule").length;
}

const submitTwice = (app: Page) =>
  dialog(app)
    .locator("form")
    .evaluate((form: HTMLFormElement) => {
      form.requestSubmit();
      form.requestSubmit();
    });

/** The page may learn of the effect by itself, and take the dialog away. */
const submitAgain = (submit: Locator) =>
  expect(async () => {
    if (await submit.isVisible()) await submit.click({ timeout: 2000 });
  }).toPass();

const ways: Record<string, (app: Page, submit: Locator) => Promise<void>> = {
  "two submits at once": submitTwice,
  async "another try after a lost answer"(app, submit) {
    await losingTheAnswer(app, () => submit.click());
    await submitAgain(submit);
  },
};

for (const [name, { open, submit, leaves }] of Object.entries(cases)) {
  for (const [way, send] of Object.entries(ways)) {
    test(`the dialog to ${name} acts once on ${way}`, async ({ app, demo, expectedErrors, project }) => {
      expectedErrors.push(FAILED_CONNECTION, /status of 404/);
      await open({ app, demo, project });
      const submitButton = dialog(app).getByRole("button", { name: submit, exact: true });
      await expect(submitButton).toBeVisible();
      const before = await count(demo, leaves);
      const unanswered = new Set<unknown>();
      app.on("request", (request) => request.method() !== "GET" && unanswered.add(request));
      app.on("requestfinished", (request) => unanswered.delete(request));
      app.on("requestfailed", (request) => unanswered.delete(request));

      await send(app, submitButton);
      await expect(submitButton).toBeHidden();
      await expect.poll(() => unanswered.size).toBe(0);
      await expect.poll(() => count(demo, leaves)).toBe(before + 1);
    });
  }
}

async function chooseForFile(app: Page, item: string) {
  await button(app, "More for this file").click();
  await app.getByRole("menuitem", { name: item }).click();
}

const drafted = PLAIN.replace("5m", "7m");

/** These dialogs change a draft, over its socket. */
const edits: Record<string, { open: (app: Page) => Promise<void>; submit: string; text: string }> = {
  "rename a node": {
    async open(app) {
      await app.keyboard.press("F2");
      await dialog(app).getByLabel("Name").fill("make");
    },
    submit: "Rename",
    text: drafted.replace("build:", "make:").replace("needs: build", "needs: make"),
  },
  "connect two nodes": {
    async open(app) {
      await app.keyboard.press("c");
      await dialog(app).getByRole("combobox", { name: "To" }).fill("ship");
      await app.getByRole("option", { name: "ship" }).click();
      await dialog(app).getByRole("radio").last().check();
    },
    submit: "Connect",
    text: drafted.replace("7m\n", "7m\n    transitions:\n      - {on: failure, to: ship}\n"),
  },
  "rename a file": {
    async open(app) {
      await chooseForFile(app, "Rename the file…");
      await dialog(app).getByLabel("Name").fill("nightly");
    },
    submit: "Review the commit",
    text: drafted,
  },
  "discard a draft": { open: (app) => chooseForFile(app, "Discard the draft…"), submit: "Discard", text: PLAIN },
};

/** Puts a relay into the draft's socket. What it returns has the connection break in place of the next reply. */
async function relayDraft(app: Page) {
  let onLost: (() => void) | undefined;
  await app.routeWebSocket(/\/draft/, (page) => {
    const server = page.connectToServer();
    server.onMessage((message) => {
      if (!onLost) return page.send(message);
      if (!JSON.parse(message.toString()).reply) return;
      onLost();
      onLost = undefined;
      page.close();
      server.close();
    });
  });
  return () =>
    new Promise<void>((resolve) => {
      onLost = resolve;
    });
}

for (const [name, { open, submit, text }] of Object.entries(edits)) {
  for (const way of Object.keys(ways)) {
    test(`the dialog to ${name} acts once on ${way}`, async ({ app, demo, project }) => {
      const loseNextReply = await relayDraft(app);
      await openDraft({ app, demo, project });
      await open(app);
      const submitButton = dialog(app).getByRole("button", { name: submit, exact: true });
      if (ways[way] === submitTwice) {
        await submitTwice(app);
      } else {
        const lost = loseNextReply();
        await submitButton.click();
        await lost;
        await expect(dialog(app).getByRole("alert")).toBeVisible();
        await saved(app);
        await submitAgain(submitButton);
      }
      // The second try either closes the dialog, or is told that the draft has the change already.
      await expect(dialog(app).filter({ has: button(app, submit), hasNotText: "already" })).toBeHidden();
      await app.reload();
      await saved(app);
      await button(app, "YAML").click();
      await expect.poll(() => textOf(app)).toBe(text);
    });
  }
}
