import type { Page } from "@playwright/test";
import { git } from "./support/demo";
import {
  canvas,
  centre,
  commit,
  confirmCommit,
  connect,
  dialog,
  drag,
  edge,
  FLOW,
  form,
  goToLine,
  input,
  rename,
  saved,
  test,
  textOf,
  yaml,
} from "./support/editing";
import { COMMENTED, PLAIN } from "./support/samples";
import { button, card, expect, expectAccessible, expectStatuses, summary, tab } from "./support/test";

const cards = (page: Page) => page.locator("[data-node]");

test("a workflow is drawn from nothing, committed, pushed, run and approved", async ({ app, demo, project }) => {
  await project.create({ "README.md": "A project\n" });
  await app.goto(`${demo.url}/workflows?project=${project.name}`);
  await button(app, "New workflow").click();
  await dialog(app).getByLabel("Name").fill("flow");
  await button(app, "Open the draft").click();
  await expect(app.getByText("Drag a first node here")).toBeVisible();

  async function place(kind: string, made: string, name: string, x: number, y: number) {
    await drag(app, button(app, `Add: ${kind}`), { x, y });
    await expect(card(app, made)).toBeFocused();
    if (name !== made) await rename(app, name);
  }
  await place("Command", "step", "build", 560, 240);
  await input(app, "Run").fill("echo round >> rounds");
  await place("Check", "check", "test", 560, 360);
  await input(app, "Check").fill("test $(wc -l < rounds) -ge 2");
  await place("Command", "step", "ship", 440, 700);
  await place("End", "end", "stop", 760, 520);
  await form(app).getByLabel("End", { exact: true }).selectOption("failed");

  await connect(app, "build", "dependency", "test");
  await expect(edge(app, "build>test")).toBeAttached();
  await connect(app, "test", "failure", "build");
  await expect(edge(app, "test>build#1")).toContainText("on failure, up to 3×");
  await connect(app, "test", "condition", "stop");
  await expect(input(app, "When")).toBeFocused();
  await app.keyboard.type("nodes.bu");
  await app
    .getByRole("listbox")
    .getByRole("option", { name: /^build/ })
    .click();
  await app.keyboard.type('.visits > "many"');
  await expect(form(app).locator("[data-key=when]")).toContainText(/mismatched|cannot|invalid/i);
  await expect(card(app, "test")).toHaveAccessibleName(/1 mistake/);
  await expectAccessible(app);
  await input(app, "When").fill("nodes.build.visits > 2");
  await expect(card(app, "test")).toHaveAccessibleName("test, Check");
  await connect(app, "test", "dependency", "ship");
  await expect(edge(app, "test>ship")).toBeAttached();
  await drag(app, button(app, "Add: Approval"), edge(app, "test>ship"));
  await expect(edge(app, "approve>ship")).toBeAttached();

  await app.getByLabel("Show what the policies decide").selectOption("supervised");
  await expect(card(app, "build")).toContainText("Asks");
  await app.getByLabel("Show what the policies decide").selectOption("hybrid");
  await expect(card(app, "build")).toContainText("Runs");

  await button(app, "Commit…").click();
  await expect(dialog(app).locator("[data-mark=added]")).toHaveCount(5);
  await expectAccessible(app);
  await confirmCommit(app);
  expect(await project.pushed()).toContain("max: 3");
  expect(await project.pushed(".sluice/layouts/flow.json")).toContain("approve");
  expect(await git(project.checkout, "status", "--porcelain")).toBe("");

  await app.getByRole("link", { name: "flow", exact: true }).click();
  await button(app, "Run").click();
  await button(app, "Start the run").click();
  await button(app, "Approve").click();
  await expect(summary(app)).toContainText("Succeeded");
  await expectStatuses(app, { ship: "succeeded", stop: "not_reached" });
  await expect(card(app, "build")).toContainText("visit 2");
});

test("one changed timeout in a heavily commented file is a commit of one line", async ({ app, project }) => {
  await project.create({ [FLOW]: COMMENTED });
  await project.edit(app);
  await card(app, "test").click();
  await input(app, "Timeout").fill("15m");
  await commit(app);
  expect(await git(project.remote, "show", "--numstat", "--format=", "main")).toBe(`1\t1\t${FLOW}\n`);
  expect(await project.pushed()).toBe(COMMENTED.replace("10m", "15m"));
});

test("forms set and take out inputs, maps and lists, and the draft can be tried", async ({ app, project }) => {
  await project.create({ [FLOW]: PLAIN });
  await project.edit(app);
  await button(app, "YAML").click();
  await input(app, "New name in Inputs").fill("target");
  await app.keyboard.press("Enter");
  await button(app, "Set Default").click();
  await app.keyboard.type("staging");
  await expect(yaml(app)).toContainText("default: staging");

  await card(app, "build").click();
  const before = await textOf(app);
  await button(app, "Set Retry").click();
  await app.keyboard.type("2");
  await expect(yaml(app)).toContainText("max: 2");
  await input(app, "Max").clear();
  await input(app, "Timeout").fill("soon");
  await expect(app.getByRole("region", { name: "Mistakes" })).toContainText("soon");
  await expect(yaml(app).locator(".cm-lintRange-error")).toHaveText("soon");
  await app.keyboard.press("Control+z");
  await expect(input(app, "Timeout")).toHaveValue("5m");
  expect(await textOf(app)).toBe(before);

  await button(app, "Make it a list: Run").click();
  await input(app, "Run 1").fill("echo");
  await input(app, "Run 2").fill("built");
  await expect(input(app, "Run 3")).toBeVisible();
  await button(app, "Try this draft").click();
  await expect(dialog(app).getByLabel("target")).toHaveValue("staging");
  await button(app, "Start the run").click();
  await expect(app.getByText("Draft", { exact: true })).toBeVisible();
  await expectStatuses(app, { build: "succeeded" });
  await card(app, "build").click();
  await tab(app, "Log").click();
  await expect(app.getByRole("log")).toContainText("built");
});

test("an edge keeps its form when it is led elsewhere, and names and lists are easy to fill in", async ({
  app,
  project,
}) => {
  await project.create({ [FLOW]: PLAIN, ".sluice/workflows/other.yaml": PLAIN });
  await project.edit(app);
  await drag(app, button(app, "Add: Workflow"), card(app, "ship"));
  await expect(edge(app, "ship>call")).toBeAttached();
  await form(app).getByLabel("Workflow", { exact: true }).selectOption("other");
  await button(app, "Set For each").click();
  await app.keyboard.type("[north, south]");
  await expect(input(app, "For each 2")).toHaveText("south");

  await connect(app, "build", "failure", "ship");
  const target = form(app).getByLabel("To", { exact: true });
  await target.press("ArrowDown");
  await expect(edge(app, "build>call#1")).toHaveAttribute("data-chosen", "true");
  await expect(target).toBeFocused();
  await button(app, "YAML").click();
  await expect(yaml(app)).toContainText("for_each: [north, south]");
  await expect(yaml(app)).toContainText(/workflow: "?other/);
});

test("keys act on the node that has the focus, until Escape lets go of it", async ({ app, project }) => {
  await project.create({ [FLOW]: PLAIN });
  await project.edit(app);
  await button(app, "YAML").press("Tab");
  await expect(card(app, "build")).toBeFocused();
  await app.keyboard.press("6");
  await expect(edge(app, "build>wait")).toBeAttached();
  await expect(card(app, "wait")).toBeFocused();
  await app.keyboard.press("Escape");
  await expect(canvas(app)).toBeFocused();
  await app.keyboard.press("2");
  await expect(card(app, "check")).toBeFocused();
  await expect(app.locator("[data-edge]")).toHaveCount(3);
});

test("nodes are moved, boxed in and led into an edge with the mouse", async ({ app, project }) => {
  await project.create({ [FLOW]: PLAIN });
  await project.edit(app);
  const [gate, ship] = [await centre(card(app, "gate")), await centre(card(app, "ship"))];
  await drag(app, ship, { x: ship.x, y: ship.y + 180 });
  await expect(app.getByText("Uncommitted changes")).toBeVisible();
  expect((await centre(card(app, "gate"))).y).toBeCloseTo(gate.y, -1);
  await commit(app);
  expect(await git(project.remote, "show", "--name-only", "--format=", "main")).toBe(".sluice/layouts/flow.json\n");

  await drag(app, button(app, "Add: Wait"), { x: gate.x + 300, y: gate.y });
  await expect(card(app, "wait")).toBeFocused();
  await drag(app, card(app, "wait"), edge(app, "gate>ship"));
  await expect(edge(app, "wait>ship")).toBeAttached();
  await expect(edge(app, "gate>ship")).not.toBeAttached();
  await button(app, "Undo").click();
  await expect(edge(app, "gate>ship")).toBeAttached();
  await expect(app.locator("[data-edge]")).toHaveCount(2);
  await button(app, "Redo").click();
  await expect(edge(app, "wait>ship")).toBeAttached();

  await app.keyboard.down("Shift");
  await drag(app, { x: gate.x - 200, y: gate.y - 150 }, gate);
  await app.keyboard.up("Shift");
  await expect(form(app)).toContainText("2 nodes");
  await app.keyboard.press("Delete");
  await expect(cards(app)).toHaveCount(2);
});

test("all of it works with the keyboard alone", async ({ app, project }) => {
  await project.create({ "README.md": "A project\n" });
  await project.edit(app);
  const { keyboard } = app;
  async function press(key: string, focused: string) {
    await keyboard.press(key);
    await expect(card(app, focused)).toBeFocused();
  }
  while (!(await button(app, "Add: Command").evaluate((element) => element === document.activeElement)))
    await keyboard.press("Tab");
  await press("Enter", "step");
  await rename(app, "build");
  await press("2", "check");
  await keyboard.press("Enter");
  await expect(input(app, "Check")).toBeFocused();
  await keyboard.press("Control+a");
  await keyboard.type("test -d .");
  await press("Escape", "check");

  await keyboard.press("e");
  await expect(form(app)).toContainText("build → check");
  await press("6", "wait");
  await press("ArrowDown", "check");
  await keyboard.press("c");
  await expect(dialog(app).getByRole("combobox")).toBeFocused();
  await keyboard.type("bui");
  await expect(app.getByRole("listbox").getByRole("option")).toHaveCount(1);
  for (const key of ["Enter", "Tab", "ArrowUp", "Enter"]) await keyboard.press(key);
  await expect(edge(app, "check>build#1")).toContainText("on failure");
  await expect(card(app, "check")).toBeFocused();

  await press("ArrowUp", "wait");
  const { x } = await centre(card(app, "wait"));
  await keyboard.press("Alt+ArrowLeft");
  await expect.poll(async () => (await centre(card(app, "wait"))).x).toBeLessThan(x - 10);
  await press("Shift+ArrowUp", "build");
  await expect(form(app)).toContainText("2 nodes");
  for (const key of ["Control+c", "Control+v"]) await keyboard.press(key);
  await expect(cards(app)).toHaveCount(5);
  await keyboard.press("Control+d");
  await expect(cards(app)).toHaveCount(7);
  await keyboard.press("Delete");
  await expect(cards(app)).toHaveCount(5);
  for (const key of ["Control+z", "Control+z", "Control+z"]) await keyboard.press(key);
  await expect(cards(app)).toHaveCount(3);
  await keyboard.press("l");
  await saved(app);

  await keyboard.press("/");
  await keyboard.type("wa");
  await expect(app.getByRole("listbox").getByRole("option")).toHaveCount(1);
  await press("Enter", "wait");
  await keyboard.press("Control+s");
  await expect(dialog(app).getByLabel("Message")).toBeFocused();
  for (const key of ["Tab", "Tab", "Tab", "Enter"]) await keyboard.press(key);
  await expect(dialog(app)).toBeHidden();
  expect(await project.pushed()).toMatch(/test -d \./);
  expect(await git(project.remote, "show", "--name-only", "--format=", "main")).toBe(`${FLOW}\n`);
});

test("broken text keeps the graph, refuses drawing and cannot be committed", async ({ app, project }) => {
  await project.create({ [FLOW]: PLAIN });
  await project.edit(app);
  await button(app, "YAML").click();
  await goToLine(app, "timeout: 5m");
  await app.keyboard.type("\ntags: [slow");
  await expect(app.getByRole("region", { name: "Mistakes" })).toBeVisible();
  await expect(app.getByText("The YAML is broken")).toBeVisible();
  await expect(cards(app)).toHaveCount(3);
  await button(app, "Add: Wait").click();
  await expect(app.getByText("That did not work")).toBeVisible();
  await button(app, "Dismiss").click();
  await button(app, "Commit…").click();
  await expect(button(app, "Commit and push")).toBeDisabled();
  await button(app, "Cancel").click();

  await goToLine(app, "tags: [slow");
  await app.keyboard.type("]");
  await expect(app.getByText("The YAML is broken")).toBeHidden();
  await card(app, "build").click();
  await expect(input(app, "Tags 1")).toHaveValue("slow");
});

test("an editor draws an agent and a merge, and fills in their forms", async ({ guest, project, expectedErrors }) => {
  expectedErrors.push(/status of 403 .*draft\/runs/);
  await project.create({
    [FLOW]: "inputs:\n  task: {default: Mend it}\nnodes:\n  test:\n    check: make test\n",
    ".sluice/project.yaml": "agents:\n  default: {runtime: command, command: cat}\n  scribe: {based_on: reviewer}\n",
  });
  const page = await guest("editor", "noor");
  await project.edit(page);
  await card(page, "test").click();
  await page.keyboard.press("3");
  await expect(card(page, "agent")).toContainText("builder · command");
  await form(page).getByLabel("Agent", { exact: true }).selectOption("scribe");
  await input(page, "Prompt").fill("Read this.");
  await page.keyboard.press("Enter");
  await page.keyboard.type("$");
  await page.keyboard.type("{{ inputs.t");
  await page.getByRole("option", { name: /task/ }).click();
  await page.keyboard.type(" }}");

  await button(page, "Set Sandbox").click();
  await form(page).getByLabel("Sandbox", { exact: true }).selectOption("Off");
  await button(page, "Try this draft").click();
  await button(page, "Start the run").click();
  await expect(dialog(page).getByRole("alert")).toContainText("admin");
  await button(page, "Cancel").click();
  await form(page).getByLabel("Sandbox", { exact: true }).selectOption("On, with settings");
  await form(page).getByLabel("Network", { exact: true }).selectOption("Also these");
  await input(page, "Hosts 1").fill("example.com:8443");
  await expect(input(page, "Hosts 2")).toBeVisible();
  await saved(page);
  await form(page).getByLabel("Network", { exact: true }).selectOption("No");
  await button(page, "Set Budget").click();
  await input(page, "USD").fill("0.5");
  await button(page, "Set Outputs").click();
  await input(page, "New name in Outputs").fill("notes");
  await page.keyboard.press("Enter");
  await expect(form(page).getByLabel("Outputs notes", { exact: true })).toBeFocused();
  await button(page, "Set Fallback").click();
  await input(page, "Notes").fill("None");
  await expectAccessible(page);

  await button(page, "Add: Merge").click();
  await expect(card(page, "merge")).toContainText("Into main");
  await page.getByLabel("Show what the policies decide").selectOption("supervised");
  await expect(card(page, "merge")).toContainText(/Asks|Depends/);
  await commit(page);
  const pushed = await project.pushed();
  for (const part of [
    "agent: scribe",
    /Read this\.\n +\$\{\{ inputs\.task \}\}/,
    "network: false",
    "usd: 0.5",
    "notes: None",
    "merge: main",
  ])
    expect(pushed).toMatch(part);
});
