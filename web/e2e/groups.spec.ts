import { unwrap } from "../src/api/client";
import { confirmCommit, dialog, FLOW, form, input, test } from "./support/editing";
import {
  button,
  card,
  expect,
  expectAccessible,
  FAILED_CONNECTION,
  losingTheAnswer,
  openNode,
  summary,
  tab,
} from "./support/test";

const GROUPED = `nodes:
  api:
    matrix: {go: ["1.24"]} # versions
    nodes:
      build: {run: make, artifacts: dist}
      test: {needs: build, check: make test}
  ship: {needs: api, consumes: api/build, run: make ship}
`;

const EDITED = `nodes:
  api:
    matrix: {go: ["1.24", "1.20"], exclude: [{go: 1.24}]} # versions
    nodes:
      pack: {run: make, artifacts: dist}
      test: {needs: pack, check: make test, dir: api, sources: lib, lock: "db-\${{ run.branch }}"}
    tools:
      go: \${{ matrix.go }}
    services:
      db:
        run: ./db
  ship: {needs: api, consumes: api/pack, run: make ship}
`;

test("a group, its nodes and its settings are edited in the form", async ({ app, project }) => {
  await project.create({ [FLOW]: GROUPED });
  await project.edit(app);
  await card(app, "api").click();
  const enter = async (name: string, text: string) => {
    await input(app, name).pressSequentially(text);
    await input(app, name).press("Enter");
  };

  // Typed this slowly, the version is sent as a number on its way.
  await input(app, "Matrix go 2").pressSequentially("1.20", { delay: 300 });
  await enter("New name in Matrix", "exclude");
  await button(app, "Add to Matrix exclude").click();
  await enter("New name in Matrix exclude 1", "go");
  await input(app, "Matrix exclude 1 go").fill("1.24");
  await button(app, "Set Tools").click();
  await enter("New name in Tools", "go");
  await input(app, "Tools go").pressSequentially(`\${{ matrix.`);
  await app.keyboard.type("g");
  await app.getByRole("option", { name: /^go/ }).click();
  await app.keyboard.type(" }}");
  await button(app, "Set Services").click();
  await enter("New name in Services", "db");
  await input(app, "Run").fill("./db");

  await button(app, "Rename build").click();
  await dialog(app).getByLabel("Name").fill("pack");
  await app.keyboard.press("Enter");
  await button(app, "Edit test").click();
  const inner = form(app).getByRole("group", { name: "Node test" });
  await expect(inner.getByRole("combobox", { name: "Needs" })).toHaveValue("pack");
  for (const [key, text] of Object.entries({ Dir: "api", Sources: "lib", Lock: `db-\${{ run.branch }}` })) {
    await inner.getByRole("button", { name: `Set ${key}` }).click();
    await inner.getByRole("textbox", { name: key }).fill(text);
  }
  await button(app, "Add a node to api").dblclick();
  await expect(button(app, "Edit step")).toHaveAttribute("aria-expanded", "true");
  await expectAccessible(app);
  await button(app, "Delete step").click();

  await button(app, "Commit…").click();
  await expect(dialog(app)).toContainText(/renames node api\/build to pack/i);
  await confirmCommit(app);
  expect(await project.pushed()).toBe(EDITED);
});

const SERVED = `nodes:
  api:
    matrix: {db: [15, 16]}
    services:
      db:
        env: {VERSION: "\${{ matrix.db }}"}
        run: echo "database $VERSION is up"; exec git daemon --listen=127.0.0.1 --port="$PORT"
    nodes:
      test: {check: "true"}
`;

test("a run shows its legs by name, and the log of each leg's service", async ({ app, project }) => {
  await project.create({ [FLOW]: SERVED });
  await project.run(app);
  await expect(summary(app)).toContainText("Succeeded");
  await tab(app, "Services").click();
  for (const version of [16, 15]) {
    await app.getByRole("combobox", { name: "Service" }).selectOption(`db, started for api[db=${version}]/test`);
    await expect(app.getByText(`database ${version} is up`)).toBeVisible();
  }

  await tab(app, "Graph").click();
  await openNode(app, "api");
  await app.getByRole("list", { name: "Attempts" }).getByRole("link", { name: "db=16" }).click();
  await expect(app.getByRole("link", { name: "The group api for db=16" })).toBeVisible();
  await expect(card(app, "test")).toHaveAttribute("data-status", "succeeded");
});

test("a reused step links to its run, and a run without reuse starts once", async ({
  app,
  demo,
  expectedErrors,
  project,
}) => {
  expectedErrors.push(FAILED_CONNECTION);
  await project.create({ [FLOW]: "nodes: {lint: {check: cat a.txt, sources: a.txt}}", "a.txt": "all is well" });
  const first = await project.run(app);
  await expect(summary(app)).toContainText("Succeeded");
  await project.run(app);
  await expect(card(app, "lint")).toContainText("reused");
  await openNode(app, "lint");
  await expect(app.getByRole("link", { name: `run ${first}` })).toHaveAttribute("href", `/runs/${first}`);

  await app.getByText("Run again", { exact: true }).click();
  await dialog(app).getByLabel("Run without reuse").check();
  await losingTheAnswer(app, () => button(app, "Start the run").dblclick());
  await expect(dialog(app).getByRole("alert")).toBeVisible();
  await button(app, "Start the run").click();
  await expect(dialog(app)).toBeHidden();
  const runs = await unwrap(demo.api.GET("/api/v1/runs", { params: { query: { project: project.name } } }));
  expect(runs.items).toHaveLength(3);
  await openNode(app, "lint");
  await tab(app, "Overview").click();
  await expect(app.getByText("It ran because the run was started without reuse.")).toBeVisible();
});
