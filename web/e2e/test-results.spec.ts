import { git } from "./support/demo";
import { commit, FLOW, form, input, test } from "./support/editing";
import { button, expect, expectAccessible, openNode, summary, tab } from "./support/test";

const TESTS = `echo "<testsuite name='shop'><testcase name='TestCart' time='0.2'/>
<testcase name='TestBroken'><failure>got &lt;img src=x&gt;, want 4</failure></testcase>
<testcase name='TestMoody'>$([ $SLUICE_ATTEMPT = 2 ] || echo '<failure>too slow</failure>')</testcase>
</testsuite>" > report.xml
`;

test("a failed check names its tests, and a retry shows the flaky one", async ({ app, project }) => {
  await project.create({
    [FLOW]: "nodes: {unit: {check: sh tests.sh, report: report.xml, retry: {max: 1}}}",
    "tests.sh": TESTS,
  });
  await project.run(app);
  await expect(summary(app)).toContainText("1 of 3 tests failed: TestBroken");
  await openNode(app, "unit");
  await expect(app.getByRole("list", { name: "Failed tests" }).getByRole("listitem")).toHaveText([
    /TestBroken.*got <img src=x>, want 4/,
  ]);

  await app.getByRole("link", { name: "All tests" }).click();
  const tests = app.getByRole("list", { name: "Tests", exact: true }).getByRole("listitem");
  await expect(tests).toHaveText([/TestBroken/, /TestCart/, /TestMoody/]);
  await expect(app.getByRole("list", { name: "Flaky tests" }).getByRole("listitem")).toHaveText([
    /TestMoody.*passed 1 time, failed 1 time.*too slow/,
  ]);
  await expectAccessible(app);
  await app.getByRole("searchbox").pressSequentially("cart", { delay: 80 });
  await expect(tests).toHaveText([/TestCart/]);
  await app.getByRole("combobox", { name: "Result" }).selectOption("Failed");
  await expect(app.getByText("No test matches.")).toBeVisible();
});

test("tags and overlap are set in the form, and a tag's run says that it ignored an edit", async ({
  app,
  demo,
  project,
}) => {
  await project.create({ [FLOW]: "workspace: none\nnodes:\n  bake: {run: 'true'}\n" });
  await project.edit(app);
  await form(app).getByLabel("On a push").click();
  await input(app, "Tags 1").pressSequentially("v*");
  await button(app, "Set Overlap").click();
  await form(app).getByRole("combobox", { name: "Overlap" }).selectOption("replace");
  await commit(app);
  expect(await project.pushed()).toMatch(/tags:.*v\*.*overlap: replace/s);

  await project.push({ [FLOW]: "nodes:\n  bake: {script: make}\n" }, "Edit the workflow", "edit");
  await git(project.checkout, "fetch", "origin");
  await git(project.checkout, "update-ref", "refs/tags/v1", "origin/edit");
  await app.goto(`${demo.url}/triggers/events?project=${project.name}`);
  await expect(app.getByRole("row", { name: /A new tag v\*/ })).toBeVisible();
  await app.getByRole("link", { name: "flow", exact: true }).click();
  const past = app.getByRole("list", { name: "Past pushes" });
  await expect(past).toContainText("Tag v1");
  await past.getByRole("link").click();
  await expect(app.getByRole("alert")).toContainText("This run used the workflow from the tracked branch, main.");
  await app.getByRole("link", { name: "See the mistakes" }).click();
  await expect(tab(app, "Details")).toHaveAttribute("aria-selected", "true");
  await expect(app.getByText('Did you mean "run"?')).toBeVisible();
});
