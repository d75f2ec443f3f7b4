import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"

export const chromiumBinary = process.env.PATH.split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)))
  .find((path) => existsSync(path))

export const launchChromium = async () =>
  (await import("playwright-core")).chromium.launch({
    executablePath: chromiumBinary,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync"
    ]
  })
