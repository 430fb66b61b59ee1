import { dialog, FLOW, form, input, saved, test } from "./support/editing";
import { Line } from "./support/line";
import { PLAIN } from "./support/samples";
import { button, card, expect, FAILED_CONNECTION } from "./support/test";

test("a new field leaves the focus with a person who has gone on", async ({ app, project }) => {
  const line = await Line.of(app);
  await project.create({ [FLOW]: PLAIN });
  await project.edit(app);
  const name = input(app, "New name in Inputs");
  await name.fill("target");
  await line.holdWhile(async () => {
    await name.press("Enter");
    await input(app, "Description").click();
  });
  await expect(name).toBeEmpty();
  await button(app, "Remove target").hover();
  await expect(input(app, "Description")).toBeFocused();

  await name.fill("size");
  await line.holdWhile(async () => {
    await name.press("Enter");
    await name.fill("ty");
  });
  await button(app, "Remove size").hover();
  await app.keyboard.type("pe");
  await expect(name).toHaveValue("type");
  // Every input has a field of this name too.
  await name.press("Enter");
  await expect(button(app, "Remove type").locator("../..").locator(":focus")).toBeVisible();
});

test("a node that is made or removed leaves the keys with a person who has gone on", async ({ app, project }) => {
  const line = await Line.of(app);
  await project.create({ [FLOW]: PLAIN });
  await project.edit(app);
  const cards = app.locator("[data-node]");
  for (const [key, count] of [
    ["Control+d", 4],
    ["Delete", 3],
  ] as const) {
    await card(app, "gate").click();
    await line.holdWhile(async () => {
      await app.keyboard.press(key);
      await card(app, "build").click();
      await input(app, "Timeout").click();
    });
    await expect(cards).toHaveCount(count);
    await saved(app);
    await expect(input(app, "Timeout")).toBeFocused();
  }

  await card(app, "ship").click();
  await line.holdWhile(async () => {
    await app.keyboard.press("6");
    await app.keyboard.press("2");
  });
  await expect(card(app, "check")).toBeFocused();
});

test("a schedule that is added to a long list takes the focus", async ({ app, project }) => {
  const schedule = Array.from({ length: 12 }, (_, minute) => ({ cron: `${minute} 3 29 2 *` }));
  await project.create({ [FLOW]: `on: ${JSON.stringify({ schedule })}\n${PLAIN}` });
  await project.edit(app);
  await app.getByRole("button", { name: /^Show more/ }).click();
  await button(app, "Add a schedule").click();
  await saved(app);
  await expect(form(app).getByRole("group", { name: "Schedule 13" }).getByLabel("Cron")).toBeFocused();
});

test("a commit's preview stays as it was read when the server comes back", async ({
  app,
  demo,
  expectedErrors,
  guest,
  project,
}) => {
  expectedErrors.push(FAILED_CONNECTION);
  await project.create({ [FLOW]: PLAIN });
  const other = await guest("editor", "noor");
  for (const page of [app, other]) await project.edit(page);
  await input(app, "Description").fill("What was read");
  await button(app, "Commit…").click();
  await expect(button(app, "Commit and push")).toBeEnabled();
  await card(other, "gate").click();
  await other.keyboard.press("Delete");
  await expect(dialog(app)).toContainText("The draft has changed");

  let previews = 0;
  app.on("request", (request) => request.url().includes("/draft/preview") && previews++);
  await demo.kill("SIGKILL");
  await expect(app.getByText("Offline: ")).toBeAttached();
  await demo.start();
  await saved(app);
  await expect(dialog(app)).toContainText("The draft has changed");
  await expect(button(app, "Commit and push")).toBeDisabled();
  await button(app, "Show it as it is now").click();
  await expect(dialog(app)).toContainText("Removes the approval before ship");
  expect(previews).toBe(1);
});

test("the inbox opens its first request, unless the person has gone elsewhere", async ({ app, demo }) => {
  const run = await demo.run("ask");
  await expect.poll(async () => (await demo.read(run)).requests.length).toBe(1);
  await app.goto(`${demo.url}/inbox`);
  await expect(app).toHaveURL(/inbox\/req-/);

  // The address changes before the answer comes, as it does with a click that is not drawn yet.
  await app.goto("about:blank");
  const gone = app.getByRole("heading", { name: "Inbox" }).evaluate(() => history.replaceState(null, "", "/runs"));
  await app.route("**/api/v1/requests*", (route) => gone.then(() => route.continue()));
  await app.goto(`${demo.url}/inbox`);
  await app.getByRole("list", { name: "Open requests" }).hover();
  await expect(app).toHaveURL(/runs$/);
});
