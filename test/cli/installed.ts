// A project with the command in its node_modules/.bin, as an install leaves it, and a configuration module.
import { chmodSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { onTestFinished } from "vitest"
import { run } from "../support/children.ts"
import { tempFolder } from "../support/engines.ts"
import { openShop } from "../support/promiseShop.ts"

const script = resolve(JSON.parse(readFileSync("package.json", "utf8")).bin["effect-approvals"])

export const install = (place) => {
  const cwd = tempFolder()
  const bin = join(cwd, "node_modules", ".bin", "effect-approvals")
  mkdirSync(dirname(bin), { recursive: true })
  chmodSync(script, 0o755)
  symlinkSync(script, bin)
  symlinkSync(resolve("."), join(cwd, "node_modules", "effect-approvals"))
  const write = (name, text) => writeFileSync(join(cwd, name), text)

  const configure = (options, exported = "config") =>
    write(
      "approvals.config.mjs",
      `import { createApprovals } from "effect-approvals/promise"
      import { shopConfig } from ${JSON.stringify(resolve("test/support/promiseShop.ts"))}
      import { workflowAt } from ${JSON.stringify(resolve("test/support/workflow.ts"))}
      const { config } = shopConfig(${JSON.stringify({ database: place, ...options })})
      export default ${exported}`
    )
  configure()

  const env = { PATH: dirname(process.execPath) }
  const cli = (...args) =>
    run(bin, args, { cwd, env }).then(
      (output) => ({ code: 0, ...output }),
      ({ code, stderr, stdout }) => ({ code, stdout, stderr })
    )
  const json = async (...args) => {
    const { code, stderr, stdout } = await cli(...args, "--json")
    if (code !== 0) throw new Error(stderr)
    return JSON.parse(stdout)
  }
  const start = async (options, toolOptions, at = place) => {
    const shop = await openShop({ database: at, worker: false, ...options }, toolOptions)
    onTestFinished(shop.approvals.close)
    return { ...shop, open: async (input, caller) => (await shop.ask(input, caller)).requestId }
  }
  return { bin, env, cli, configure, cwd, json, start, write }
}
