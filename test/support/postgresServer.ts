// A throwaway PostgreSQL server on loopback, from the installed binaries.
import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { chownSync, existsSync, globSync, mkdtempSync, readFileSync, rmSync } from "node:fs"
import { createServer } from "node:net"
import { tmpdir } from "node:os"
import { delimiter, join } from "node:path"

export const postgresBinaries = [...process.env.PATH.split(delimiter), ...globSync("/usr/lib/postgresql/*/bin")].find(
  (folder) => existsSync(join(folder, "initdb")) && existsSync(join(folder, "pg_ctl"))
)

export const freePort = async () => {
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const { port } = server.address()
  await once(server.close(), "close")
  return port
}

// PostgreSQL refuses to run as root.
const serverUser = () => {
  if (process.getuid?.() !== 0) return {}
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }))
  return { uid: id("-u"), gid: id("-g") }
}

export const startPostgres = async (settings = "") => {
  const folder = mkdtempSync(join(tmpdir(), "approvals-pg-"))
  const user = serverUser()
  if (user.uid !== undefined) chownSync(folder, user.uid, user.gid)
  const data = join(folder, "data")
  const run = (program, ...args) =>
    execFileSync(join(postgresBinaries, program), ["-D", data, ...args], { ...user, cwd: folder, stdio: "pipe" })

  const port = await freePort()
  const options = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= ${settings}`
  const start = () => run("pg_ctl", "start", "--wait", "--log", join(folder, "log"), "-o", options)
  const crash = () => run("pg_ctl", "stop", "--mode", "immediate")

  run("initdb", "--username", "tester", "--auth", "trust", "--encoding", "UTF8", "--no-sync")
  start()
  return {
    url: `postgres://tester@127.0.0.1:${port}/postgres`,
    port,
    pid: () => parseInt(readFileSync(join(data, "postmaster.pid"), "utf8")),
    start,
    crash,
    remove: () => {
      if (existsSync(join(data, "postmaster.pid"))) crash()
      rmSync(folder, { recursive: true })
    }
  }
}
