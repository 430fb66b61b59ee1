import { randomUUID } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Locator, Page } from "@playwright/test";
import { unwrap } from "../../src/api/client";
import type { Role } from "../../src/api/types";
import { editorPath, runPath } from "../../src/app/paths";
import { commitAll, type Demo, git } from "./demo";
import { addJitter } from "./jitter";
import { test as base, button, card, expect, signInWith, watchErrors } from "./test";

export const FLOW = ".sluice/workflows/flow.yaml";

/** A project of one test's own: a checkout that the server follows, its bare remote, and a colleague's clone. */
export class Project {
  readonly name = `p${randomUUID().slice(0, 6)}`;
  readonly checkout: string;
  readonly remote: string;
  private readonly colleague: string;

  constructor(private readonly demo: Demo) {
    this.checkout = join(demo.folder, this.name);
    this.remote = `${this.checkout}.git`;
    this.colleague = `${this.checkout}-colleague`;
  }

  get url() {
    return pathToFileURL(this.remote).href;
  }

  /** Commits each set of files in turn, to a remote that the server does not know yet. */
  async publish(...commits: Record<string, string>[]) {
    await git(this.demo.folder, "init", "--bare", "--initial-branch=main", this.remote);
    await git(this.demo.folder, "clone", this.remote, this.colleague);
    for (const [index, files] of commits.entries()) await this.push(files, `Version ${index + 1}`);
  }

  /** Publishes the commits, and has the server follow a checkout of them. */
  async create(...commits: Record<string, string>[]) {
    await this.publish(...commits);
    await git(this.demo.folder, "clone", this.remote, this.checkout);
    const body = { name: this.name, path: this.checkout, host_access: true };
    await unwrap(this.demo.api.POST("/api/v1/projects", { body }));
  }

  /** Publishes the commits, and has the server follow the remote itself. */
  async createRemote(...commits: Record<string, string>[]) {
    await this.publish(...commits);
    await unwrap(this.demo.api.POST("/api/v1/projects", { body: { name: this.name, path: this.url } }));
  }

  fetch() {
    return unwrap(this.demo.api.POST("/api/v1/projects/{project}/fetch", { params: { path: { project: this.name } } }));
  }

  setSecret(secret: string, value: string) {
    const params = { path: { project: this.name, secret } };
    return unwrap(this.demo.api.PUT("/api/v1/projects/{project}/secrets/{secret}", { params, body: { value } }));
  }

  /** The remote's tip, as the app shortens it. */
  async tip() {
    return (await git(this.remote, "rev-parse", "main")).slice(0, 7);
  }

  /** Pushes a commit from the colleague's clone. */
  async push(files: Record<string, string>, message: string, branch = "main") {
    for (const [file, text] of Object.entries(files)) {
      await mkdir(dirname(join(this.colleague, file)), { recursive: true });
      await writeFile(join(this.colleague, file), text);
    }
    await commitAll(this.colleague, message);
    await git(this.colleague, "push", "origin", `HEAD:refs/heads/${branch}`);
  }

  /** Has the colleague pull, change the workflow and push. */
  async change(edit: (text: string) => string) {
    await git(this.colleague, "pull", "origin", "main");
    await this.push({ [FLOW]: edit(await this.pushed()) }, "Change it in git");
  }

  /** Has the remote refuse pushes, until the returned function is called. */
  async refusePushes(reason: string) {
    const hook = join(this.remote, "hooks/pre-receive");
    await mkdir(dirname(hook), { recursive: true });
    await writeFile(hook, `#!/bin/sh\necho '${reason}' >&2\nexit 1\n`, { mode: 0o755 });
    return () => rm(hook);
  }

  pushed(file = FLOW, branch = "main") {
    return git(this.remote, "show", `${branch}:${file}`);
  }

  /** Starts a run and opens it, and returns its id. */
  async run(page: Page, workflow = "flow") {
    const params = { path: { project: this.name, workflow } };
    const { id } = await unwrap(
      this.demo.api.POST("/api/v1/projects/{project}/workflows/{workflow}/runs", { params, body: {} }),
    );
    await page.goto(this.demo.url + runPath(id));
    return id;
  }

  async edit(page: Page, file = FLOW) {
    await page.goto(this.demo.url + editorPath(this.name, file));
    await saved(page);
  }
}

interface Fixtures {
  project: Project;
  /** Opens another browser, signed in as someone else. */
  guest: (role: Role, person: string) => Promise<Page>;
}

export const test = base.extend<Fixtures>({
  async project({ demo, app }, use) {
    const project = new Project(demo);
    await use(project);
    await app.goto("about:blank");
    await demo.api.DELETE("/api/v1/projects/{project}", { params: { path: { project: project.name } } });
  },
  // It needs the project, so that its pages close before that goes.
  async guest({ browser, demo, expectedErrors, project: _ }, use) {
    const opened: [Page, () => void][] = [];
    await use(async (role, person) => {
      const page = await (await browser.newContext()).newPage();
      await addJitter(page.context());
      opened.push([page, watchErrors(page, expectedErrors)]);
      await page.goto(`${demo.url}/signin`);
      await signInWith(page, await demo.token(role, person));
      await expect(page.getByRole("heading", { name: "Home" })).toBeVisible();
      return page;
    });
    for (const [page, expectNoErrors] of opened) {
      await page.context().close();
      expectNoErrors();
    }
  },
});

export const saved = (page: Page) => expect(page.getByText("Draft saved")).toBeVisible();
export const canvas = (page: Page) => page.locator("[data-canvas]");
export const edge = (page: Page, id: string) => page.locator(`[data-edge="${id}"]`);
export const yaml = (page: Page) => page.getByRole("textbox", { name: "YAML" });
export const form = (page: Page) => page.getByRole("complementary", { name: "Form" });
export const input = (page: Page, name: string) => form(page).getByRole("textbox", { name, exact: true });
export const dialog = (page: Page) => page.getByRole("dialog");
export const textOf = async (page: Page) => (await yaml(page).locator(".cm-line").allTextContents()).join("\n");

type Spot = Locator | { x: number; y: number };

export async function centre(spot: Spot) {
  if ("x" in spot) return spot;
  const { x = 0, y = 0, width = 0, height = 0 } = (await spot.boundingBox()) ?? {};
  return { x: x + width / 2, y: y + height / 2 };
}

export async function drag(page: Page, from: Spot, to: Spot) {
  const [start, end] = [await centre(from), await centre(to)];
  await page.mouse.move(start.x, start.y);
  await page.mouse.down();
  await page.mouse.move(end.x, end.y, { steps: 6 });
  await page.mouse.up();
}

export async function connect(page: Page, from: string, port: string, to: string) {
  await card(page, from).hover();
  await drag(page, card(page, from).locator("..").locator(`[data-port=${port}]`), card(page, to));
}

export async function rename(page: Page, name: string) {
  await page.keyboard.press("F2");
  await expect(dialog(page).getByLabel("Name")).toBeFocused();
  await page.keyboard.type(name);
  await page.keyboard.press("Enter");
  await expect(card(page, name)).toBeFocused();
}

/** Puts the cursor at the end of the line of the YAML that holds some text. */
export async function goToLine(page: Page, text: string) {
  await yaml(page).locator(".cm-line", { hasText: text }).click();
  await page.keyboard.press("End");
}

/** Commits from the open dialog. */
export async function confirmCommit(page: Page) {
  await button(page, "Commit and push").click();
  await expect(dialog(page)).toBeHidden();
}

export async function commit(page: Page) {
  await button(page, "Commit…").click();
  await confirmCommit(page);
}
