// Runs a command on a Node that is new enough for Effect 4: the current one, or else one from conda-forge.
import { spawnSync } from "node:child_process"
import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { delimiter, dirname, join } from "node:path"

const [major, minor] = process.versions.node.split(".").map(Number)
const isNewEnough = major > 22 || (major === 22 && minor >= 19)

const condaNodeDirectory = () => {
  const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "effect-approvals", "node24")
  const bin = join(prefix, "bin")
  if (existsSync(join(bin, "node"))) return bin

  console.error(`Node ${process.versions.node} is too old for Effect 4. Installing Node 24 once, in ${prefix}`)
  const create = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "-c", "conda-forge"]
  if (spawnSync("micromamba", [...create, "nodejs=24"], { stdio: ["ignore", 2, 2] }).status === 0) return bin

  console.error("micromamba is missing or failed. Install Node 22.19 or newer (24 is recommended) and try again.")
  return process.exit(1)
}

const [command, ...args] = process.argv.slice(2)
const PATH = [isNewEnough ? dirname(process.execPath) : condaNodeDirectory(), process.env.PATH].join(delimiter)
const { error, status } = spawnSync(command, args, {
  stdio: "inherit",
  env: { ...process.env, PATH },
  // On Windows, npm installs tools as .cmd files, which only a shell can start.
  shell: process.platform === "win32"
})
if (error) console.error(`Could not start ${command}. Run "npm ci" first.`)
process.exit(status ?? 1)
