import { afterAll, beforeAll, describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { chmodSync, chownSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { onTestFinished } from "vitest"
import { Database } from "../../src/database/Database.ts"
import { sql } from "../../src/database/sql.ts"
import { databaseAt } from "../support/fixtures.ts"
import { pgbouncerBinary, startPgBouncer } from "../support/pgbouncer.ts"
import { postgresBinaries, serverUser, startPostgres } from "../support/postgresServer.ts"

const transportOf = (url, options) =>
  Database.use(({ read }) => read([sql`SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()`])).pipe(
    Effect.provide(databaseAt({ url, ...options })),
    Effect.match({
      onSuccess: ([[{ ssl }]]) => (ssl ? "tls" : "plain"),
      onFailure: ({ code, field, reason }) => reason?._tag ?? `${code} ${field}`
    }),
    Effect.runPromise
  )

describe.skipIf(postgresBinaries === undefined)("connecting to PostgreSQL", () => {
  const folder = mkdtempSync(join(tmpdir(), "approvals-tls-"))
  const file = (name) => join(folder, name)
  let secure, plain

  beforeAll(async () => {
    const certify = (name, subject, ...more) =>
      execFileSync(
        "openssl",
        [
          "req",
          "-x509",
          "-newkey",
          "ec",
          "-pkeyopt",
          "ec_paramgen_curve:P-256",
          "-nodes",
          "-days",
          "2",
          "-subj",
          `/CN=${subject}`,
          "-keyout",
          `${name}.key`,
          "-out",
          `${name}.crt`,
          ...more
        ],
        { cwd: folder, stdio: "pipe" }
      )
    certify("ca", "Private CA")
    certify("other", "Another CA")
    const leaf = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    certify("server", "localhost", ...leaf, "-addext", "subjectAltName=DNS:localhost")
    certify("client", "tester", ...leaf)
    writeFileSync(
      file("hba"),
      "hostssl template1 all all cert\nhostnossl template1 all all reject\nhost all all all trust\n"
    )
    chmodSync(folder, 0o755)
    if (serverUser().uid) chownSync(file("server.key"), serverUser().uid, serverUser().gid)
    secure = await startPostgres(
      `-c ssl=on -c ssl_cert_file=${file("server.crt")} -c ssl_key_file=${file("server.key")} -c ssl_ca_file=${file("ca.crt")} -c hba_file=${file("hba")}`
    )
    plain = await startPostgres()
  })
  afterAll(() => {
    secure.remove()
    plain.remove()
    rmSync(folder, { recursive: true })
  })

  const urlOf = (server, host, query, database = "postgres") =>
    `postgres://tester@${host}:${server.port}/${database}?${query.replaceAll(/=(\w+\.(?:crt|key))/g, (_, name) => `=${file(name)}`)}`

  // The certificate names localhost, and not 127.0.0.1.
  it.each([
    ["127.0.0.1", "", "tls"],
    ["127.0.0.1", "sslmode=disable", "plain"],
    ["127.0.0.1", "sslmode=allow", "plain"],
    ["127.0.0.1", "sslmode=prefer", "tls"],
    ["127.0.0.1", "sslmode=require", "tls"],
    ["127.0.0.1", "sslmode=require&sslrootcert=other.crt", "TlsFailed"],
    ["127.0.0.1", "sslmode=verify-ca&sslrootcert=ca.crt", "tls"],
    ["127.0.0.1", "sslmode=verify-ca&sslrootcert=other.crt", "TlsFailed"],
    ["127.0.0.1", "sslmode=verify-ca", "TlsFailed"],
    ["127.0.0.1", "sslmode=verify-full&sslrootcert=ca.crt", "TlsFailed"],
    ["localhost", "sslmode=verify-full&sslrootcert=ca.crt", "tls"],
    ["localhost", "sslmode=verify-full", "TlsFailed"],
    ["localhost", "sslrootcert=system", "TlsFailed"],
    ["localhost", "sslmode=require&channel_binding=require", "TlsFailed"],
    ["127.0.0.1", "sslmode=require&channel_binding=require&sslrootcert=ca.crt", "TlsFailed"],
    ["localhost", "sslmode=require&channel_binding=require&sslrootcert=ca.crt", "tls"],
    ["localhost", "sslmode=disable&channel_binding=require", "unsupported_parameter channel_binding"],
    ["localhost", "sslmode=require&sslrootcert=system", "unsupported_parameter sslmode"],
    ["localhost", "sslmode=no-verify", "unsupported_parameter sslmode"],
    ["localhost", "sslMode=verify-full", "unsupported_parameter url"],
    ["localhost", "gssencmode=require", "unsupported_parameter gssencmode"],
    ["localhost", "require_auth=scram-sha-256", "unsupported_parameter require_auth"],
    ["localhost", "sslrootcert=missing.crt", "invalid_url sslrootcert"]
  ])("to %s with a private CA and ?%s gives %s", async (host, query, expected) => {
    expect(await transportOf(urlOf(secure, host, query))).toBe(expected)
  })

  it.each([
    ["", "plain"],
    ["sslmode=prefer", "plain"],
    ["sslmode=require", "TlsFailed"],
    ["ssl=true", "TlsFailed"],
    ["options=-c%20no_such_setting%3D1", "StartupParameterRefused"]
  ])("to a server without TLS with ?%s gives %s", async (query, expected) => {
    expect(await transportOf(urlOf(plain, "127.0.0.1", query))).toBe(expected)
  })

  it("sends a client certificate, and lets the ssl option verify but not weaken", async () => {
    expect(
      await transportOf(urlOf(secure, "localhost", "sslmode=allow&sslcert=client.crt&sslkey=client.key", "template1"))
    ).toBe("tls")
    const ssl = { ca: readFileSync(file("ca.crt")) }
    expect(await transportOf(urlOf(secure, "localhost", ""), { ssl })).toBe("tls")
    expect(await transportOf(urlOf(secure, "127.0.0.1", ""), { ssl })).toBe("TlsFailed")
    expect(await transportOf(urlOf(secure, "localhost", "sslmode=require"), { ssl: false })).toBe(
      "unsupported_parameter ssl"
    )
  })

  it.for(["directly", "through PgBouncer"])("names a mistyped database or user %s", async (route, { skip }) => {
    if (route !== "directly" && pgbouncerBinary === undefined) skip()
    const server = route === "directly" ? plain : await startPgBouncer(plain.port, "transaction")
    expect(await transportOf(`${server.url}x`)).toBe("UnknownDatabase")
    expect(await transportOf(server.url.replace("tester", "testr"))).toBe("LoginFailed")
    if (server === plain) return
    onTestFinished(server.remove)
    expect(await transportOf(`${server.url}?options=-c%20work_mem%3D1MB`)).toBe("StartupParameterRefused")
  })

  it.each([
    ["Tenant or user not found", "LoginFailed"],
    ["internal error", "Unknown"]
  ])("does not take a pooler's XX000 (%s) for corruption", async (message, expected) => {
    const fields = Buffer.from(`SFATAL\0CXX000\0M${message}\0\0`)
    const reply = Buffer.concat([Buffer.from([0x45, 0, 0, 0, fields.length + 4]), fields])
    const pooler = createServer((socket) => socket.once("data", () => socket.end(reply))).listen(0, "127.0.0.1")
    await once(pooler, "listening")
    onTestFinished(() => void pooler.close())
    expect(await transportOf(urlOf(pooler.address(), "127.0.0.1", "sslmode=disable"))).toBe(expected)
  })
})
