// A throwaway PostgreSQL server on loopback, from the installed binaries.
import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { chownSync, existsSync, globSync, mkdtempSync, readFileSync, rmSync } from "node:fs"
import { createServer } from "node:net"
import { tmpdir } from "node:os"
import { delimiter, join } from "node:path"

export const postgresBinaries = [...process.env.PATH.split(delimiter), ...globSync("/usr/lib/postgresql/*/bin")].find(
  (folder) => ["initdb", "pg_ctl", "pg_basebackup"].every((program) => existsSync(join(folder, program)))
)

export const freePort = async () => {
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const { port } = server.address()
  await once(server.close(), "close")
  return port
}

// PostgreSQL refuses to run as root.
export const serverUser = () => {
  if (process.getuid?.() !== 0) return {}
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }))
  return { uid: id("-u"), gid: id("-g") }
}

/** Defaults that the library must override in each transaction. */
export const HOSTILE_DEFAULTS = "-c synchronous_commit=off -c default_transaction_isolation=serializable"

/** With `primary`, it is a standby of that server. */
export const startPostgres = async (settings = "", primary = undefined) => {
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

  if (primary)
    run("pg_basebackup", "--dbname", primary.url, "--write-recovery-conf", "--checkpoint", "fast", "--no-sync")
  else run("initdb", "--username", "tester", "--auth", "trust", "--encoding", "UTF8", "--no-sync")
  start()
  return {
    url: `postgres://tester@127.0.0.1:${port}/postgres`,
    port,
    data,
    pid: () => parseInt(readFileSync(join(data, "postmaster.pid"), "utf8")),
    start,
    crash,
    remove: () => {
      if (existsSync(join(data, "postmaster.pid"))) crash()
      rmSync(folder, { recursive: true })
    }
  }
}
