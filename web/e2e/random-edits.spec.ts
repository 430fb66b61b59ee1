import type { Locator, Page } from "@playwright/test";
import { canvas, dialog, FLOW, form, goToLine, input, type Project, rename, saved, test } from "./support/editing";
import { Line } from "./support/line";
import { button, expect, FAILED_CONNECTION } from "./support/test";
import { countAddedNodes, placesOf, TracedWorkflow, withoutAdditions } from "./support/tracedWorkflow";

const SEEDS = (process.env.SEEDS ?? "1").split(",").map(Number);
const ROUNDS = 2;
// Longer than a field waits before it sends.
const PAUSE_MS = 400;

interface Person {
  name: string;
  page: Page;
  line: Line;
  /** The node whose timeout only this person changes, so that its last value is known. */
  ownNode: string;
  isOffline: boolean;
}

interface Edit {
  mark: string;
  /** The label of the line that it is aimed at. */
  place: string;
  /** Whoever typed it offline, for as long as it cannot have reached the server. */
  heldBy?: Person;
  /** Its place was deleted before it could reach the server. */
  isTooLate?: boolean;
}

/** Two people and a git committer at work on one file, and the record of what they did. */
class Play {
  readonly workflow = new TracedWorkflow();
  readonly edits: Edit[] = [];
  private count = 1000;

  constructor(
    private seed: number,
    private readonly project: Project,
    private readonly people: Person[],
  ) {}

  pick<Item>(items: Item[]): Item {
    this.seed = (Math.imul(this.seed, 1664525) + 1013904223) >>> 0;
    return items[Math.floor((this.seed / 2 ** 32) * items.length)] as Item;
  }

  /** Takes an item out of a list at random. */
  draw<Item>(items: Item[]): Item {
    return items.splice(this.pick([...items.keys()]), 1)[0] as Item;
  }

  private nameOn(page: Page, node: string) {
    return this.cardOf(page, node).getAttribute("data-node");
  }

  private cardOf(page: Page, node: string) {
    if (node.length > 1) return page.locator(`[data-node=${node}]`);
    return page.locator("[data-node]", { hasText: `is-${node}` });
  }

  private alive(nodes: string) {
    return [...nodes].filter((node) => !this.workflow.deleted.has(node));
  }

  /** The nodes that a person sees. Offline, that can include one that the other has deleted. */
  private async visible({ page, isOffline }: Person, nodes: string) {
    if (!isOffline) return this.alive(nodes);
    const counts = await Promise.all([...nodes].map((node) => this.cardOf(page, node).count()));
    return [...nodes].filter((_, index) => counts[index]);
  }

  private async openForm({ page }: Person, node: string) {
    await this.cardOf(page, node).press("Escape");
    await expect(canvas(page)).toBeFocused();
    await this.cardOf(page, node).press("Enter");
    await expect(form(page).getByRole("heading")).toHaveText((await this.nameOn(page, node)) ?? "");
    await expect(form(page).locator(":focus")).toBeAttached();
  }

  private async select(person: Person, node: string) {
    await this.openForm(person, node);
    await person.page.keyboard.press("Escape");
    await expect(this.cardOf(person.page, node)).toBeFocused();
  }

  private record(place: string, person?: Person) {
    const mark = ` + ${++this.count}`;
    const isTooLate = this.workflow.deleted.has(place.split("-")[0] ?? "");
    this.edits.push({ mark, place, heldBy: person?.isOffline ? person : undefined, isTooLate });
    return mark;
  }

  /** Types a mark where the caret is: at once, or slowly, or just as the connection fails. */
  private async type(person: Person, place: string) {
    const { page, line } = person;
    const mark = this.record(place, person);
    const manner = person.isOffline ? "at once" : this.pick(["at once", "slowly", "with a lost reply"]);
    if (manner === "slowly") {
      await page.keyboard.type(mark.slice(0, 3));
      await page.waitForTimeout(PAUSE_MS);
      await page.keyboard.type(mark.slice(3));
      await saved(page);
    } else if (manner === "with a lost reply") {
      await saved(page);
      line.loseReplies();
      await page.keyboard.insertText(mark);
      await page.waitForTimeout(PAUSE_MS);
      await this.cut(person);
    } else {
      await page.keyboard.insertText(mark);
    }
  }

  private async append(person: Person, field: Locator, place: string) {
    await field.press("Control+End");
    await this.type(person, place);
  }

  private async cut(person: Person) {
    await person.line.cut();
    await expect(person.page.getByText("Offline: ")).toBeVisible();
    person.isOffline = true;
  }

  private async mend(person: Person) {
    person.line.mend();
    await saved(person.page);
    person.isOffline = false;
    for (const edit of this.edits) if (edit.heldBy === person) edit.heldBy = undefined;
  }

  /** Waits until everyone who is online sees the graph that the last step made. */
  private async everyoneSees(check: (page: Page) => Promise<unknown>) {
    for (const { page, isOffline } of this.people) if (!isOffline) await check(page);
  }

  readonly steps: Record<string, (person: Person) => Promise<unknown>> = {
    "types in a script": async (person) => {
      const node = this.pick(await this.visible(person, "abcde"));
      await this.openForm(person, node);
      await this.append(person, input(person.page, "Run"), `${node}-run`);
    },
    "types in a condition": async (person) => {
      const { page } = person;
      const node = this.pick(await this.visible(person, "cde"));
      await this.openForm(person, "route");
      await form(page)
        .getByRole("button", { name: `To ${await this.nameOn(page, node)}` })
        .press("Enter");
      await this.append(person, input(page, "When"), `${node}-when`);
    },
    "types in the YAML": async (person) => {
      await goToLine(person.page, `@${person.name}`);
      await this.type(person, person.name);
    },
    "retypes a timeout": async (person) => {
      const timeout = `${++this.count % 1000}m`;
      await this.openForm(person, person.ownNode);
      await input(person.page, "Timeout").clear();
      await input(person.page, "Timeout").blur();
      if (!person.isOffline) await saved(person.page);
      await input(person.page, "Timeout").pressSequentially(timeout);
      this.workflow.timeouts.set(person.ownNode, timeout);
    },
    "renames a node": async (person) => {
      await this.mend(person);
      const node = this.pick(this.alive("abcde"));
      const name = `${node}${++this.count}`;
      await this.select(person, node);
      await rename(person.page, name);
      this.workflow.names.set(node, name);
      await this.everyoneSees((page) => expect(this.cardOf(page, node)).toHaveAttribute("data-node", name));
    },
    "deletes a node": async (person) => {
      await this.mend(person);
      const node = this.alive("cd")[0];
      if (!node) return;
      await this.select(person, node);
      await person.page.keyboard.press("Delete");
      this.workflow.deleted.add(node);
      for (const edit of this.edits) edit.isTooLate ||= edit.heldBy && edit.place.startsWith(`${node}-`);
      await this.everyoneSees((page) => expect(this.cardOf(page, node)).toBeHidden());
    },
    "adds a node": async (person) => {
      const { page } = person;
      await this.select(person, "start");
      await page.keyboard.press("6");
      if (person.isOffline) return expect(page.getByText("so this was not changed").first()).toBeVisible();
      this.workflow.added++;
      await expect(page.locator("[data-node^=wait]:focus")).toBeAttached();
    },
    "goes offline": async (person) => {
      if (!person.isOffline) await saved(person.page);
      await this.cut(person);
    },
    reloads: async (person) => {
      const address = person.page.url();
      await person.page.goto("about:blank");
      person.line.mend();
      await person.page.goto(address);
      await this.mend(person);
      await button(person.page, "YAML").click();
    },
    "sees a push": () => this.push(),
    commits: (person) => this.commit(person),
  };

  private push() {
    const place = `${this.pick(["a", "b"])}-git`;
    const mark = this.record(place);
    return this.project.change((text) => text.replace(` # @${place}`, `${mark}$&`));
  }

  /** Commits, while someone pushes. */
  private async commit(person: Person) {
    const { page } = person;
    await this.steps["types in the YAML"]?.(person);
    await this.mend(person);
    await this.everyoneSees(saved);
    await page.keyboard.press("Control+s");
    await expect(button(page, "Commit and push")).toBeEnabled();
    await this.push();
    await button(page, "Commit and push").click();
    await expect(dialog(page)).toContainText("look again");
    await button(page, "Try again").click();
    await expect(dialog(page)).toBeHidden();
  }

  async finish() {
    for (const person of this.people) await this.mend(person);
    await this.commit(this.pick(this.people));
  }
}

for (const seed of SEEDS)
  test(`random edits by two people and git land where they were aimed, or are refused (seed ${seed})`, async ({
    app,
    expectedErrors,
    guest,
    project,
  }) => {
    test.slow();
    expectedErrors.push(FAILED_CONNECTION, /status of 409 .*draft\/commit/);
    const other = await guest("editor", "noor");
    const people: Person[] = [
      { name: "robin", page: app, line: await Line.of(app), ownNode: "a", isOffline: false },
      { name: "noor", page: other, line: await Line.of(other), ownNode: "b", isOffline: false },
    ];
    const play = new Play(seed, project, people);
    await project.create({ [FLOW]: play.workflow.text });
    for (const { page } of people) {
      await project.edit(page);
      await button(page, "YAML").click();
    }

    // Every kind of step comes up in each round, and typing in forms three times.
    const kinds = Object.keys(play.steps);
    const typing = ["types in a script", "types in a condition"];
    const deck = Array.from({ length: ROUNDS }, () => [...kinds, ...typing, ...typing]).flat();
    while (deck.length > 0) {
      const kind = play.draw(deck);
      const person = play.pick(people);
      await test.step(`${person.name} ${kind}`, async () => void (await play.steps[kind]?.(person)));
    }
    await play.finish();

    const text = await project.pushed();
    const alerts = await Promise.all(people.map(({ page }) => page.getByRole("alert").allTextContents()));
    const refused = alerts.flat().join();
    for (const { mark, place, isTooLate } of play.edits) {
      const isDeleted = play.workflow.deleted.has(place.split("-")[0] ?? "");
      expect(placesOf(mark, text), `${mark} in\n${text}`).toEqual(isDeleted ? [] : [place]);
      if (isTooLate) expect(refused).toContain(mark);
    }
    expect(withoutAdditions(text)).toBe(play.workflow.text);
    expect(countAddedNodes(text)).toBe(play.workflow.added);
  });
