import { unwrap } from "../src/api/client";
import { runPath } from "../src/app/paths";
import { dialog, FLOW, test } from "./support/editing";
import { button, card, expect, expectAccessible, summary } from "./support/test";

test("a request shows the inputs, the note, and what its branch has that the tracked one lacks", async ({
  app,
  demo,
  project,
}) => {
  const flow = "inputs: {target: {}}\nnodes:\n  accept: {approval: Ship it?}\n";
  await project.createRemote({ [FLOW]: flow, "price.txt": "one\n" });
  await project.push({ "price.txt": "risky\n" }, "Raise the price", "feature");
  await project.fetch();
  const params = { path: { project: project.name, workflow: "flow" } };
  const body = { inputs: { target: "production" }, ref: "feature", meta: "For the launch" };
  await unwrap(demo.api.POST("/api/v1/projects/{project}/workflows/{workflow}/runs", { params, body }));

  await app.goto(`${demo.url}/inbox?project=${project.name}`);
  await expect(app.getByRole("list", { name: "Open requests" })).toContainText("feature · target = production");
  const request = app.getByRole("article");
  for (const text of ["production", "For the launch", /feature at \w{7}, 1 commit ahead of main/, "risky"])
    await expect(request).toContainText(text);
  await expect(request).not.toContainText("No files changed");
  await expectAccessible(app);
  await button(app, "Reject").click();
  await expect(app.getByText("Rejected.")).toBeVisible();
});

test("removing a project says what is open, and stops it", async ({ app, demo, project }) => {
  await project.create({ [FLOW]: "nodes: {accept: {approval: Go?}}\n" });
  const run = await project.run(app);
  await expect(button(app, "Approve")).toBeVisible();
  await app.goto(`${demo.url}/settings/projects`);
  await button(app, `Remove ${project.name}`).click();
  await expect(dialog(app)).toContainText("This stops 1 run and 0 goals");
  await expect(dialog(app)).toContainText(`flow ${run}`);
  await expectAccessible(app);
  await button(app, "Remove the project").click();
  await expect(dialog(app)).toBeHidden();
  expect(await demo.cli("status", run)).toMatchObject({ status: "cancelled" });
});

test("a run that was rolled back is resumed from its deploy, and still shows the rollback", async ({ app, demo }) => {
  const healthy = demo.gate();
  await demo.addWorkflow("go-live", {
    nodes: {
      accept: { approval: "Roll it out?" },
      deploy: { needs: "accept", run: "true" },
      smoke: { needs: "deploy", check: ["test", "-e", healthy.path], transitions: [{ on: "failure", to: "rollback" }] },
      rollback: { run: "true" },
    },
  });
  await app.goto(demo.url + runPath(await demo.run("go-live")));
  await button(app, "Approve").click();
  await expect(summary(app)).toContainText("Failed at smoke");
  await expect(button(app, "Resume from the failure")).toBeHidden();

  await healthy.open();
  await button(app, "Resume from deploy…").click();
  await expect(dialog(app)).toContainText("rollback ran after smoke failed");
  await expectAccessible(app);
  await button(app, "Run deploy again").click();
  await button(app, "Approve").click();
  await expect(summary(app)).toContainText("Succeeded");
  await expect(card(app, "rollback")).toContainText("ran earlier");
});
