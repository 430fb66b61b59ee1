import type { Page } from "@playwright/test";
import {
  commit,
  FLOW,
  form,
  goToLine,
  input,
  type Project,
  rename,
  saved,
  test,
  textOf,
  yaml,
} from "./support/editing";
import { Line } from "./support/line";
import { button, card, expect, expectAccessible } from "./support/test";

const ROUTED = `x-defaults: &defaults {timeout: 5m}
on:
  schedule:
    - cron: 1 1 29 2 * # first
    - cron: 2 2 29 2 * # second
inputs: {target: {default: dev}}
nodes:
  build:
    <<: *defaults
    run: |
      echo one
      echo two
  route:
    needs: build
    transitions:
      - {when: inputs.target == "dev", to: dev}
      - {when: inputs.target == "stage", to: staging}
      - {when: inputs.target == "prod", to: production}
  dev: {run: echo dev}
  staging:
    # It took 8 in March.
    timeout: &long 10m   # at most
    run: echo staging
  production: {run: echo production, timeout: *long}
`;

async function open(project: Project, ...pages: Page[]) {
  await project.create({ [FLOW]: ROUTED });
  for (const page of pages) {
    await project.edit(page);
    await button(page, "YAML").click();
  }
}

test("a field that is emptied and filled again changes only its value", async ({ app, project }) => {
  await open(project, app);
  await card(app, "staging").click();
  await input(app, "Timeout").clear();
  await input(app, "Timeout").blur();
  await expect(yaml(app)).not.toContainText("at most");
  await input(app, "Timeout").fill("10m");
  await expect(app.getByText("No changes")).toBeVisible();

  await card(app, "build").click();
  await input(app, "Timeout").clear();
  await expect(yaml(app)).not.toContainText("<<");
  await app.keyboard.type("7m");
  await commit(app);
  expect(await project.pushed()).toBe(ROUTED.replace("echo two\n", "echo two\n    timeout: 7m\n"));
});

test("typing stays in its edge, schedule and node while another person deletes and renames", async ({
  app,
  expectedErrors,
  guest,
  project,
}) => {
  expectedErrors.push(/status of 400.*\/timetable/);
  const line = await Line.of(app);
  const other = await guest("editor", "noor");
  await open(project, app, other);

  await input(app, "Cron").last().press("End");
  await line.holdWhile(async () => {
    await button(other, "Remove Schedule 1").click();
    await expect(yaml(other)).not.toContainText("# first");
    await app.keyboard.press("Backspace");
  });
  await expect(input(app, "Cron")).toHaveCount(1);
  await app.keyboard.type("5");
  await expect(yaml(other)).toContainText("2 2 29 2 5 # second");

  await card(app, "route").click();
  await form(app)
    .getByRole("button", { name: /To staging/ })
    .click();
  await input(app, "When").press("End");
  await line.holdWhile(async () => {
    await card(other, "dev").click();
    await other.keyboard.press("Delete");
    await expect(card(other, "dev")).toBeHidden();
    await app.keyboard.type(" || 1");
    await expect(yaml(other)).toContainText("|| 1");
  });
  await expect(card(app, "dev")).toBeHidden();
  await app.keyboard.type(" > 2");
  await expect(yaml(other)).toContainText(/"stage" \|\| 1 > 2'?, to: staging/);
  await expect(yaml(other)).toContainText('{when: inputs.target == "prod", to: production}');

  await card(app, "staging").click();
  await input(app, "Run").press("End");
  await app.keyboard.type(" 1");
  await card(other, "staging").click();
  await rename(other, "preview");
  await expect(card(app, "preview")).toBeVisible();
  await app.keyboard.type("23");
  await expect(card(other, "preview")).toContainText("echo staging 123");

  // What has nowhere to go is shown, and later keys are no shortcuts.
  await line.holdWhile(async () => {
    await other.keyboard.press("Delete");
    await expect(card(other, "preview")).toBeHidden();
    await app.keyboard.type("4");
  });
  await expect(app.getByRole("alert").filter({ hasText: "Run of preview is not saved" })).toContainText("staging 1234");
  await app.keyboard.type("12y");
  await saved(app);
  await expect(yaml(app)).toBeVisible();
  await expect(app.locator("[data-node]")).toHaveCount(3);
});

test("two people type in one script, and each keeps their text and their caret", async ({ app, guest, project }) => {
  const line = await Line.of(app);
  const other = await guest("editor", "noor");
  await open(project, app, other);
  for (const page of [app, other]) {
    await card(page, "build").click();
    await input(page, "Run").press("Control+Home");
  }
  await app.keyboard.press("End");
  await other.keyboard.press("ArrowDown");
  await other.keyboard.press("End");
  await Promise.all([app.keyboard.type(" a b", { delay: 150 }), other.keyboard.type(" x y", { delay: 150 })]);
  for (const page of [app, other]) await expect(input(page, "Run")).toHaveValue("echo one a b\necho two x y\n");
  await app.keyboard.type(" c");
  await expect(input(other, "Run")).toHaveValue(/a b c/);
  await other.keyboard.type(" z");
  await expect(input(app, "Run")).toHaveValue("echo one a b c\necho two x y z\n");

  // The same word cannot be merged, so the later person chooses.
  await line.holdWhile(async () => {
    await input(other, "Timeout").fill("6m");
    await expect(yaml(other)).toContainText("6m");
    await input(app, "Timeout").fill("7m");
  });
  await expect(app.getByRole("alert").filter({ hasText: "Timeout of build is not saved" })).toContainText(/7m.*6m/);
  await expectAccessible(app);
  await button(app, "Use mine").click();
  await expect(input(other, "Timeout")).toHaveValue("7m");
});

test("a form's edit outlasts a lost reply, another selection, a reload and broken YAML", async ({
  app,
  guest,
  project,
}) => {
  const line = await Line.of(app);
  const other = await guest("editor", "noor");
  await open(project, app, other);
  await card(app, "dev").click();
  line.loseReplies();
  await input(app, "Run").press("End");
  await app.keyboard.type(" once");
  await expect(yaml(other)).toContainText("dev once");
  await line.cut();
  await app.keyboard.type(" more");
  await card(app, "staging").click();
  await input(app, "Timeout").fill("11m");
  await card(app, "dev").click();
  await expect(input(app, "Run")).toHaveValue("echo dev once more");
  await expect(form(app)).toContainText("Not saved yet");

  await card(other, "dev").click();
  await rename(other, "local");
  await goToLine(other, "echo staging");
  await other.keyboard.type("\ntags: [a");
  await expect(other.getByText("The YAML is broken")).toBeVisible();
  await app.goto("about:blank");
  line.mend();
  await app.goto(other.url());
  await expect(app.getByText("The YAML is broken")).toBeVisible();
  await other.keyboard.type("]");
  await saved(app);
  await expect.poll(() => textOf(other)).toMatch(/local: \{run: echo dev once more\}.*11m {3}# at most/s);
});
