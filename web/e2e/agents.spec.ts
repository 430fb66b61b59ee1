import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { commitAll, git } from "./support/demo";
import { dialog, FLOW, test } from "./support/editing";
import { button, card, expect, expectAccessible, expectStatuses, openNode, PHONE, summary, tab } from "./support/test";

const PROJECT_FILE = ".sluice/project.yaml";
/** Every role runs the script that its node has in $DO. */
const agents = { default: { runtime: "command", command: ["sh", "-c", 'eval "$DO"'] } };
const agentDoing = (script: string, more: object = {}) => ({
  agent: "builder",
  prompt: "Work.",
  env: { DO: script },
  ...more,
});
const files = (flow: object, project: object = { agents }) => ({
  [FLOW]: JSON.stringify(flow),
  [PROJECT_FILE]: JSON.stringify(project),
});

const transcript = (page: Page) => page.getByRole("log", { name: "Transcript" });
const panel = (page: Page) => page.getByRole("complementary");

test("the agent story goes from a wrong fix to a merge, and has nothing to do the second time", async ({
  app,
  demo,
}) => {
  await button(app, "Run: An agent under control").click();
  await openNode(app, "plan");
  await tab(app, "Transcript").click();
  await expect(transcript(app)).toContainText("This agent is a script");
  await expect(panel(app)).toContainText("Sandboxed");
  await transcript(app)
    .getByRole("button", { name: /shell sh bin\/price-tag.sh 405/ })
    .click();
  await expect(transcript(app).getByText("4.5", { exact: true })).toBeVisible();
  await expectAccessible(app);

  await expect(summary(app)).toContainText("Waiting for");
  await expect(card(app, "build")).toHaveAccessibleName("build, Succeeded, visit 2, $0.07");
  await openNode(app, "build");
  await tab(app, "Transcript").click();
  await expect(transcript(app)).not.toContainText("expected 1.80");
  await transcript(app).getByRole("button", { name: "Prompt" }).click();
  await expect(transcript(app)).toContainText("expected 1.80");
  await tab(app, "Log").click();
  await expect(app.getByRole("log", { name: "Log" })).toContainText("edit bin/price-tag.sh");

  await button(app, "Review the request").click();
  const request = app.getByRole("article");
  await expect(request).toContainText("it meets the brief");
  await expect(request.getByRole("list", { name: "Checks" })).toContainText(/Passedtest +· 3 tests · on tree \w{7}/);
  await expectAccessible(app);
  await button(app, "Approve").click();
  await expect(summary(app)).toContainText("Succeeded");
  await expect(card(app, "merge")).toContainText((await git(demo.repository, "rev-parse", "main")).slice(0, 7));

  await tab(app, "Report").click();
  await expect(app.getByRole("tabpanel")).toContainText("Agent calls4");
  await expect(app.getByRole("tabpanel")).toContainText("$0.11 of $0.50");
  const path = app.getByRole("list", { name: "The path taken" });
  await expect(path.getByRole("button")).toHaveText([
    "plan",
    "build",
    "test",
    "build",
    "test",
    "review",
    "accept",
    "merge",
  ]);
  await expect(path).toContainText("Back to build");
  await expect(app.getByRole("row").nth(1)).toContainText(/build.*\$0\.07/);
  await expectAccessible(app);

  await app.goto(`${demo.url}/runs/${await demo.run("fix-bug")}`);
  await expect(summary(app)).toContainText("has the fix already");
});

test("a transcript streams, keeps markup as text, and draws only what is in view", async ({ app, demo, project }) => {
  const gate = demo.gate();
  const markup = "<img src=x onerror=alert(1)> <b>bold</b> [link](javascript:alert(1))";
  const script = `echo '${JSON.stringify({ kind: "message", text: markup })}' >&2
    until [ -e ${gate.path} ]; do sleep 0.05; done
    seq 5000 | sed 's/.*/{"kind": "tool", "tool": "read", "text": "file-&"}/' >&2; exit 77`;
  await project.create(files({ nodes: { work: agentDoing(script, { sandbox: false }) } }));
  await project.run(app);
  await button(app, "Approve").click();
  await expectStatuses(app, { work: "running" });
  await openNode(app, "work");
  await expect(transcript(app)).toContainText(markup);
  await expect(transcript(app).locator("img, a, pre b")).toHaveCount(0);
  await expect(panel(app)).toContainText("Not sandboxed");
  await expect(panel(app).getByText("Live")).toBeVisible();

  await gate.open();
  await expect(transcript(app).getByText("file-5000")).toBeInViewport();
  expect(await transcript(app).getByRole("listitem").count()).toBeLessThan(80);
  await expect(panel(app).getByRole("alert")).toContainText("Not signed in");
});

test("passed, failed, skipped, no tests and stale are five different things", async ({ app, project }) => {
  const nodes = {
    early: { check: "true" },
    edit: { needs: "early", run: "echo new > new.txt" },
    good: { needs: "edit", check: "true" },
    bad: { needs: "edit", check: "false", optional: true },
    unwanted: { needs: "edit", check: "true", if: "false" },
    empty: { needs: "edit", check: "echo '<testsuite/>' > out.xml", report: "out.xml", optional: true },
    accept: { needs: ["good", "bad", "unwanted", "empty"], approval: "Go on?" },
  };
  await project.create({ ...files({ nodes }), ".gitignore": "out.xml" });
  await project.run(app);
  const findings = { early: "Stale", good: "Passed", bad: "Failed", unwanted: "Skipped", empty: "No tests" };
  const checks = app.getByRole("article").getByRole("list", { name: "Checks" });
  for (const [node, finding] of Object.entries(findings)) await expect(checks).toContainText(finding + node);
  await expectAccessible(app);

  const shapes = new Set();
  for (const [node, finding] of Object.entries(findings)) {
    shapes.add(await card(app, node).getByRole("img", { name: finding }).innerHTML());
    await card(app, node).press("Enter");
    await expect(
      app.getByRole("complementary", { name: `Node ${node}` }).getByText(finding, { exact: true }),
    ).toBeVisible();
  }
  expect(shapes.size).toBe(5);
  await card(app, "early").press("Enter");
  await expect(panel(app)).toContainText(/Tree it saw\w{7}Tree now\w{7}/);
});

test("a fallback answer is labelled, also on a phone", async ({ app, project }) => {
  const review = {
    agent: "reviewer",
    prompt: "Look.",
    outputs: { notes: "string" },
    fallback: { notes: "Nobody looked" },
  };
  await project.create({
    [FLOW]: JSON.stringify({ nodes: { review, accept: { needs: "review", approval: "Go on?" } } }),
  });
  await project.run(app);
  await expect(card(app, "review")).toContainText("fallback");
  await openNode(app, "review");
  await expect(app.getByRole("complementary", { name: "Node review" })).toContainText("no agent gave it");
  await app.keyboard.press("Escape");
  await app.setViewportSize(PHONE);
  await expect(app.getByRole("article")).toContainText(/Fallback.*Nobody looked/);
  await expectAccessible(app);
  await button(app, "Approve").click();
  await expect(app.getByRole("article")).toBeHidden();
  await tab(app, "Report").click();
  await expect(app.getByRole("list", { name: "The path taken" })).toContainText("Fallback");
});

test("a used-up budget, a loop that gets nowhere and a hold each say what they are", async ({ app, project }) => {
  const nodes = {
    spend: agentDoing(`echo '{"usd": 2}' > $SLUICE_USAGE`),
    more: agentDoing("true", { needs: "spend" }),
  };
  const idle = {
    build: agentDoing("true"),
    test: { needs: "build", check: "false", transitions: [{ on: "failure", to: "build", max: 9 }] },
  };
  const held = { work: agentDoing(`echo '{"retry_after": 3600}' > $SLUICE_USAGE; exit 75`) };
  await project.create({
    ...files({ budget: { usd: 1.5 }, nodes }),
    ".sluice/workflows/idle.yaml": JSON.stringify({ nodes: idle }),
    ".sluice/workflows/held.yaml": JSON.stringify({ nodes: held }),
  });
  await project.run(app);
  await expect(app.getByRole("article")).toContainText("Out of budget");
  await expect(app.getByText("Over budget: $2.00 of $1.50 ($0.50 over)")).toBeVisible();
  await button(app, "Raise the budget").click();
  await expect(app.getByRole("list", { name: "Events" })).toContainText("raised the budget");
  await expectStatuses(app, { more: "succeeded" });

  await project.run(app, "idle");
  await expect(app.getByRole("article")).toContainText("No progress");
  await expect(card(app, "build")).toContainText("cost unknown");
  await button(app, "Reject").click();
  await expect(app.getByRole("article")).toBeHidden();

  await project.run(app, "held");
  await expect(card(app, "work")).toHaveAccessibleName(/Held/);
  await expect(app.getByRole("list", { name: "Events" })).toContainText("is held until");
  await openNode(app, "work");
  await expect(panel(app).getByRole("alert")).toContainText(/Held until .*quota/);
  await expectAccessible(app);
  await button(app, "Cancel").click();
  await button(app, "Cancel the run").click();
  await expect(summary(app)).toContainText("was cancelled");
});

test("a rewind or a resume that is tried again after a lost answer takes effect once", async ({
  app,
  project,
  expectedErrors,
}) => {
  expectedErrors.push(/net::ERR_/);
  await project.create(files({ nodes: { deploy: { run: "false" } } }));
  await project.run(app);
  await expect(summary(app)).toContainText("Failed");

  // The server gets each request, and the page gets only every second answer.
  const answers: string[] = [];
  await app.route(/\/(rewind|resume)$/, async (route) => {
    const response = await route.fetch();
    answers.push(await response.text());
    await (answers.length % 2 ? route.abort() : route.fulfill({ response }));
  });
  await app.getByRole("button", { name: /^Resume/ }).click();
  await expect(app.getByText("The server is unreachable.")).toBeVisible();
  await app.getByRole("button", { name: /^Resume/ }).click();
  await expect.poll(() => answers.length).toBe(2);
  expect(answers[1]).toBe(answers[0]);

  await button(app, "Rewind…").click();
  await button(app, "Start the new run").click();
  await expect(dialog(app).getByRole("alert")).toContainText("unreachable");
  await button(app, "Start the new run").click();
  await expect(app).toHaveURL(new RegExp(`/runs/${JSON.parse(answers[2] ?? "").id}`));
});

test("a rewind sends what was changed, shows a refusal, and links back", async ({
  app,
  guest,
  project,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 4\d\d .*rewind/);
  const flow = {
    inputs: { word: { default: "one" }, count: { type: "number", default: 2 } },
    nodes: {
      build: { run: "echo built > built.txt" },
      extra: { needs: "build", if: 'inputs.word == "prod"', approval: "Really?" },
      pack: { needs: "extra", run: "true" },
      say: { needs: "pack", run: 'echo "$(cat built.txt) $INPUT_WORD"' },
    },
  };
  await project.create(files(flow));
  const first = await project.run(app);
  await expect(summary(app)).toContainText("Succeeded");
  await openNode(app, "say");
  await tab(app, "Log").click();
  await button(app, "Rewind from before").click();
  await expect(dialog(app).getByLabel("Start from").locator(":checked")).toHaveText("Before say");
  await expect(dialog(app).getByLabel("word")).toHaveValue("one");
  await expectAccessible(app);
  await dialog(app).getByLabel("word").fill("prod");
  await button(app, "Start the new run").click();
  await expect(dialog(app).getByRole("alert")).toContainText("comes out otherwise");

  await dialog(app).getByLabel("word").fill("two");
  const sent = app.waitForRequest(/\/rewind$/);
  await button(app, "Start the new run").click();
  expect((await sent).postDataJSON().inputs).toEqual({ word: "two" });
  await expect(card(app, "build")).toContainText("carried");
  await expectStatuses(app, { say: "succeeded" });
  await openNode(app, "say");
  await tab(app, "Log").click();
  await expect(app.getByRole("log")).toContainText("built two");
  await app.getByRole("link", { name: "Rewound from before say" }).click();
  await expect(app.getByRole("heading", { level: 1 })).toHaveText(first);

  await writeFile(join(project.checkout, FLOW), JSON.stringify(flow).replace("$INPUT_WORD", "newer"));
  await commitAll(project.checkout, "Say something else");
  const firstAddress = app.url();
  await button(app, "Rewind…").click();
  await dialog(app).getByLabel("Use the newer workflow").check();
  await button(app, "Start the new run").click();
  await expect(card(app, "say")).toContainText("newer");

  const viewer = await guest("viewer", "vic");
  await viewer.goto(`${firstAddress}&panel=log`);
  await expect(viewer.getByRole("log")).toContainText("built one");
  await expect(viewer.getByRole("button", { name: /Rewind/ })).toHaveCount(0);
});

test("a merge with nothing to merge says so", async ({ app, project }) => {
  await project.create({
    [FLOW]: "mode: autonomous\nnodes: {test: {check: 'true'}, land: {needs: test, merge: main}}",
  });
  await project.run(app);
  await expect(summary(app)).toContainText("Succeeded");
  await openNode(app, "land");
  await expect(panel(app)).toContainText("There was nothing to merge");
});
