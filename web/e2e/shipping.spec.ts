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
  await app.screenshot({ path: "/tmp/w/shot-request.png" });
  await button(app, "Reject").click();
  await expect(app.getByText("Rejected.")).toBeVisible();
});

test("a run that was rolled back is resumed from its deploy, and still shows the rollback", async ({ app, demo }) => {
  const healthy = demo.gate();
  await demo.addWorkflow("rollout", {
    nodes: {
      accept: { approval: "Roll it out?" },
      deploy: { needs: "accept", run: "true" },
      smoke: { needs: "deploy", check: ["test", "-e", healthy.path], transitions: [{ on: "failure", to: "rollback" }] },
      rollback: { run: "true" },
    },
  });
  await app.goto(demo.url + runPath(await demo.run("rollout")));
  await button(app, "Approve").click();
  await expect(summary(app)).toContainText("Failed at smoke");
  await expect(button(app, "Resume from the failure")).toBeHidden();

  await healthy.open();
  await button(app, "Resume from deploy…").click();
  await expect(dialog(app)).toContainText("rollback ran after smoke failed");
  await expectAccessible(app);
  await app.screenshot({ path: "/tmp/w/shot-resume.png" });
  await button(app, "Run deploy again").click();
  await button(app, "Approve").click();
  await expect(summary(app)).toContainText("though deploy ran 2 times, smoke ran 2 times and rollback ran earlier");
  await expect(card(app, "rollback")).toContainText("ran earlier");
  await app.screenshot({ path: "/tmp/w/shot-earlier.png" });
});
