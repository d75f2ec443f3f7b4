// Installs the package outside the checkout, from a tarball and from git, then type-checks and runs the quick start.
// It needs the npm registry, so it is a script of its own rather than part of `npm test`.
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
    npm(project, "install", "effect", "@effect/sql-sqlite-node", "@types/node@22", source)

    const installed = join(project, "node_modules", "effect-approvals")
    assert.deepEqual(readdirSync(installed).sort(), ["CHANGELOG.md", "README.md", "dist", "docs", "package.json"])
    copyFileSync(join(installed, "docs", "examples", "quickstart.ts"), join(project, "quickstart.ts"))
    run(
      project,
      resolve("node_modules/.bin/tsc"),
      ..."--noEmit --strict --module nodenext --types node --skipLibCheck quickstart.ts".split(" ")
    )
    assert.match(run(project, process.execPath, "quickstart.ts"), /refused \(replayed\)/)
    console.log(`Installed from ${name}: the quick start type-checks and runs.`)
  }
} finally {
  rmSync(folder, { recursive: true })
}
