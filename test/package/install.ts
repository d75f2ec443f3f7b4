// Installs the package outside the checkout, from a tarball and from git, then type-checks and runs the workflow example,
// as it is and bundled, and the command.
// It needs the npm registry, so it is a script of its own rather than part of `npm test`.
import { buildSync } from "esbuild"
import assert from "node:assert/strict"
import { execFileSync } from "node:child_process"
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { pathToFileURL } from "node:url"

const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] })
const npm = (cwd, ...args) => run(cwd, process.execPath, process.env.npm_execpath, "--loglevel=error", ...args)

const folder = mkdtempSync(join(tmpdir(), "approvals-install-"))
try {
  npm(".", "pack", "--pack-destination", folder)
  const sources = { tarball: join(folder, readdirSync(folder)[0]), git: `git+${pathToFileURL(resolve("."))}` }

  for (const [name, source] of Object.entries(sources)) {
    const project = join(folder, name)
    mkdirSync(project)
    writeFileSync(join(project, "package.json"), '{ "type": "module" }')
    npm(project, "install", "effect@~4.2.3", "@effect/sql-sqlite-node@~4.2.3", "@types/node@22", source)

    const installed = join(project, "node_modules", "effect-approvals")
    assert.deepEqual(readdirSync(installed).sort(), ["CHANGELOG.md", "README.md", "dist", "docs", "package.json"])
    copyFileSync(join(installed, "docs", "examples", "workflow.ts"), join(project, "workflow.ts"))
    run(
      project,
      resolve("node_modules/.bin/tsc"),
      ..."--noEmit --strict --module nodenext --types node --skipLibCheck workflow.ts".split(" ")
    )
    const bundling = {
      entryPoints: ["workflow.ts"],
      outfile: "bundle.mjs",
      bundle: true,
      platform: "node",
      format: "esm"
    }
    buildSync({ ...bundling, absWorkingDir: project })
    for (const file of ["workflow.ts", "bundle.mjs"])
      assert.match(run(project, process.execPath, file), /approved_by_people/)
    assert.match(npm(project, "exec", "--no", "effect-approvals", "keygen"), /^[0-9a-f]{64}\n$/)
    run(project, process.execPath, "--input-type=module", "--eval", 'await import("effect-approvals/http")')
    console.log(`Installed from ${name}: the workflow type-checks and runs, bundled too, and so does the command.`)
  }
} finally {
  rmSync(folder, { recursive: true })
}
