import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { unwrap } from "../src/api/client";
import { git } from "./support/demo";
import { dialog, FLOW, input, test } from "./support/editing";
import { button, card, expect, expectAccessible, FAILED_CONNECTION, losingTheAnswer, PHONE } from "./support/test";

const PROJECT_FILE = `environments:
  production: {after: staging}
  staging: {url: "https://staging.example.com"}
`;

/** In production, a release waits while the file `slow` exists. Its check fails while `sick` does, and its way back while `stuck` does. */
const workflowIn = (folder: string) => `nodes:
  build: {run: mkdir -p dist && cp version dist/app, artifacts: dist}
  staging: {needs: build, consumes: build, environment: staging, run: cat dist/app}
  accept: {needs: staging, approval: Ship it?}
  production:
    needs: accept
    consumes: build
    environment: production
    nodes:
      deploy: {run: while test -e ${folder}/slow; do sleep 0.05; done}
      verify: {needs: deploy, check: test ! -e ${folder}/sick, transitions: [{on: failure, to: restore}]}
      restore: {run: test ! -e ${folder}/stuck}
`;

const environment = (page: Page, name: string) => page.getByRole("article", { name, exact: true });

test("a bad release rolls back and the page says so, and an operator promotes, rolls back and lifts the hold", async ({
  app,
  demo,
  project,
  guest,
  expectedErrors,
}) => {
  expectedErrors.push(FAILED_CONNECTION);
  const sick = join(project.remote, "sick");
  const page = `${demo.url}/environments?project=${project.name}`;
  const staging = environment(app, "staging");
  const production = environment(app, "production");

  async function release(version: string) {
    await writeFile(join(project.checkout, "version"), version);
    await git(project.checkout, "commit", "--no-gpg-sign", "--all", "--message", `Release <i>${version}</i>`);
    await git(project.checkout, "tag", version);
    const params = { path: { project: project.name, workflow: "flow" } };
    const body = { ref: version };
    await unwrap(demo.api.POST("/api/v1/projects/{project}/workflows/{workflow}/runs", { params, body }));
  }
  const requests = async () =>
    (await unwrap(demo.api.GET("/api/v1/requests", { params: { query: { project: project.name } } }))).items;
  async function approve() {
    await expect.poll(requests).toHaveLength(1);
    const params = { path: { request: (await requests())[0]?.request.id ?? "" } };
    await unwrap(demo.api.POST("/api/v1/requests/{request}/decision", { params, body: { choice: "approve" } }));
  }

  await project.create({
    [FLOW]: workflowIn(project.remote),
    ".sluice/project.yaml": PROJECT_FILE,
    ".gitignore": "dist",
    version: "",
  });
  await app.goto(page);
  await expect(app.getByRole("article").getByRole("heading")).toHaveText(["staging", "production"]);

  await test.step("the page follows a good release and a bad one", async () => {
    await release("v1.0");
    await expect(production.getByRole("listitem")).toHaveText(/v1\.0 waits for approval.*Decide/);
    await approve();
    await expect(production).toContainText(/v1\.0.*Approved by robin.*Same release as staging/);
    await writeFile(sick, "");
    await release("v1.1");
    await approve();
    await expect(production.getByRole("alert")).toContainText("v1.1 failed, and was rolled back to v1.0.");
    await expect(production).toContainText(/Deployed\s*v1\.0.*1 commit behind staging/);
    await expect(staging).toContainText("v1.1");
    await expect(app.getByRole("figure", { name: "Failure rate" })).toContainText("50%");
    await expectAccessible(app);
    await rm(sick);
  });

  await test.step("a viewer sees it on a phone, and is offered no action", async () => {
    const viewer = await guest("viewer", "vic");
    await viewer.setViewportSize(PHONE);
    await viewer.goto(page);
    await expect(environment(viewer, "production")).toContainText("was rolled back");
    await expect(viewer.getByRole("main").getByRole("button")).toHaveCount(0);
    await viewer.goto("about:blank");
  });

  await test.step("a promotion shows its commits, and starts once though its answer is lost", async () => {
    await button(app, "Promote v1.1").click();
    await expect(app.getByRole("list", { name: "Commits that would arrive" })).toContainText("Release <i>v1.1</i>");
    const confirm = dialog(app).getByRole("button", { name: "Promote", exact: true });
    await losingTheAnswer(app, () => confirm.click());
    await confirm.click();
    await expect(app.getByRole("link", { name: "Promotion of v1.1 to production" })).toBeVisible();
    await expect(app.getByText("Rewound")).toHaveCount(0);
    await approve();
    await expect(card(app, "production")).toContainText("v1.1 to production");
    await app.goBack();
    await expect(production).toContainText(/v1\.1.*Promoted/);
    expect(await requests()).toEqual([]);
  });

  await test.step("after a rollback, a new release waits until the hold is lifted", async () => {
    await staging.getByRole("button", { name: "Roll back" }).click();
    await expect(dialog(app)).toContainText("staging is then held");
    await app.getByRole("radio", { name: "v1.0" }).check();
    await button(app, "Roll back to v1.0").click();
    await expect(app).toHaveURL(/\/runs\//);
    await app.goBack();
    await expect(staging).toContainText(/Held.*v1\.0.*Restored by a rollback/);
    await release("v1.2");
    await staging.getByRole("link", { name: "Decide" }).click();
    await expect(app.getByText("Held environment", { exact: true })).toBeVisible();
    await app.goBack();
    await button(app, "Lift the hold").click();
    await dialog(app).getByRole("button", { name: "Lift the hold" }).click();
    await expect(staging).toContainText(/^staging\s*Deployed\s*v1\.2/);
  });

  await test.step("a failure with no way back leaves production uncertain, and its history says why", async () => {
    await writeFile(sick, "");
    await writeFile(join(project.remote, "stuck"), "");
    await writeFile(join(project.remote, "slow"), "");
    await approve();
    await expect(production).toContainText("Deploying v1.2");
    await expect(button(app, "Promote v1.2")).toBeHidden();
    await rm(join(project.remote, "slow"));
    await expect(production).toContainText("v1.2 failed, so it is uncertain what production has.");
    await app.getByRole("link", { name: "History of production" }).click();
    const rows = app.getByRole("list", { name: "Deployments" }).locator("summary");
    await expect(rows).toHaveText([/v1\.2.*uncertain/, /v1\.1.*Promotion/, /v1\.1.*rolled back/, /v1\.0.*Succeeded/]);
    await rows.last().click();
    await expect(app.getByText(/^sha256 [0-9a-f]{64}$/).last()).toBeVisible();
    await expect(button(app, "Roll back to v1.0")).toBeVisible();
  });

  await test.step("the editor offers the project's environments", async () => {
    await project.edit(app);
    await card(app, "build").click();
    await button(app, "Set Environment").click();
    await button(app, "Deploy to staging").click();
    await expect(input(app, "Environment")).toHaveText("staging");
    await expect(card(app, "build")).toContainText("To staging");
  });
});
