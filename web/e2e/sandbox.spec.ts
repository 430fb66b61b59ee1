import { rename } from "node:fs/promises";
import { git } from "./support/demo";
import { dialog, FLOW, test } from "./support/editing";
import { button, expect, expectAccessible, expectStatuses, openNode, tab } from "./support/test";

test("a step shows the ignored files that were dropped, and the line that would allow a blocked host", async ({
  app,
  demo,
  project,
}) => {
  // Tools use no proxy for 127.0.0.1, so another address of the loopback stands for a host far away.
  const host = `127.0.0.2:${new URL(demo.url).port}`;
  const nodes = {
    work: { agent: "builder", prompt: "Work." },
    fetch: { needs: "work", check: `curl -sSf ${host}` },
  };
  const agents = { default: { runtime: "command", command: ["sh", "-c", "touch left.log"] } };
  await project.create({
    [FLOW]: JSON.stringify({ mode: "autonomous", nodes }),
    ".sluice/project.yaml": JSON.stringify({ mode: "autonomous", agents }),
    ".gitignore": "*.log",
  });
  await project.run(app);
  await expectStatuses(app, { fetch: "failed" });
  await openNode(app, "fetch");
  const panel = app.getByRole("complementary");
  await expect(panel).toContainText("it ran in the sandbox, because it follows an agent");
  await expect(panel.locator("code")).toHaveText(`sandbox: {network: [${host}]}`);
  await expectAccessible(app);
  await openNode(app, "work");
  await tab(app, "Transcript").click();
  await expect(panel).toContainText("left.log");
});

test.describe(() => {
  test.use({ expectedErrors: [/status of 4\d\d .*\/folder$/] });

  test("an admin gives a project another folder", async ({ app, demo, project }) => {
    await project.create({ [FLOW]: "nodes: {hello: {run: 'true'}}" });
    const clone = `${project.checkout}-again`;
    await git(demo.folder, "clone", project.remote, clone);
    await rename(project.checkout, `${project.checkout}-old`);
    await app.goto(`${demo.url}/settings/projects`);
    await button(app, `Change the folder of ${project.name}`).click();
    await dialog(app).getByLabel("Folder").fill(`${clone}-missing`);
    await button(app, "Use this folder").click();
    await expect(dialog(app).getByRole("alert")).toContainText("has no folder");
    await expectAccessible(app);
    await dialog(app).getByLabel("Folder").fill(clone);
    await button(app, "Use this folder").dblclick();
    await expect(dialog(app)).toBeHidden();
    await expect(app.getByRole("main")).toContainText(clone);
    await project.run(app);
    await expectStatuses(app, { hello: "succeeded" });
  });
});
