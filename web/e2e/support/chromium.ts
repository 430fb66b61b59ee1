import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

// The headless shell comes first: it has no windows to open for each test, and so takes far less time.
const names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];
const folders = (process.env.PATH ?? "").split(delimiter);
const onPath = names.flatMap((name) => folders.map((folder) => join(folder, name)));

/** The browser that is installed, if there is one. None is ever downloaded. */
export const chromium = process.env.CHROMIUM || onPath.find(existsSync);
