// Stock PgBouncer on loopback, in front of a test's own server.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { chmodSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, join } from "node:path"
import { freePort, serverUser } from "./postgresServer.ts"

export const pgbouncerBinary = [...process.env.PATH.split(delimiter), "/usr/sbin"]
  .map((folder) => join(folder, "pgbouncer"))
  .find((path) => existsSync(path))

export const startPgBouncer = async (serverPort, mode) => {
  const folder = mkdtempSync(join(tmpdir(), "approvals-pooler-"))
  chmodSync(folder, 0o755)
  const port = await freePort()
  writeFileSync(join(folder, "users"), '"tester" ""\n')
  const settings = [
    "[databases]",
    `postgres = host=127.0.0.1 port=${serverPort}`,
    "[pgbouncer]",
    "listen_addr = 127.0.0.1",
    `listen_port = ${port}`,
    "unix_socket_dir =",
    "auth_type = trust",
    `auth_file = ${join(folder, "users")}`,
    `pool_mode = ${mode}`,
    "max_client_conn = 500",
    "server_login_retry = 0.2"
  ]
  writeFileSync(join(folder, "pgbouncer.ini"), settings.join("\n"))
  const child = spawn(pgbouncerBinary, [join(folder, "pgbouncer.ini")], {
    ...serverUser(),
    stdio: ["ignore", "ignore", "pipe"]
  })
  for (let log = ""; !log.includes("process up");) log += await once(child.stderr, "data")
  child.stderr.resume()
  return {
    url: `postgres://tester@127.0.0.1:${port}/postgres`,
    remove: () => {
      child.kill("SIGKILL")
      rmSync(folder, { recursive: true })
    }
  }
}
