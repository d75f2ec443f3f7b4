import { describe, expect, it } from "@effect/vitest"
import { Effect, Schedule } from "effect"
import { ApprovalLedger, ApprovalVerifier, NonceStore } from "effect-approvals"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { connect, createServer } from "node:net"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { onTestFinished } from "vitest"
import { startWorker } from "../support/children.ts"
import { rawSql, tempFolder } from "../support/engines.ts"
import { approvedRefund, codeOf, digest, expected, issueText, range, servicesAt } from "../support/fixtures.ts"
import { postgresBinaries, startPostgres } from "../support/postgresServer.ts"

const ownServer = async (settings) => {
  const server = await startPostgres(settings)
  onTestFinished(server.remove)
  return server
}

/** Stands between the library and the test's server. It can swallow the server's answers. */
const startProxy = async (port) => {
  const proxy = { isSilent: false, sockets: [] }
  const listener = createServer((client) => {
    const server = connect(port, "127.0.0.1")
    proxy.sockets.push(client, server)
    client
      .on("error", () => {})
      .on("close", () => server.destroy())
      .pipe(server)
    server.on("error", () => {}).on("data", (data) => proxy.isSilent || client.write(data))
  }).listen(0, "127.0.0.1")
  await once(listener, "listening")
  onTestFinished(() => void listener.close())
  return Object.assign(proxy, { url: `postgres://tester@127.0.0.1:${listener.address().port}/postgres` })
}

describe.skipIf(postgresBinaries === undefined)("a PostgreSQL outage", () => {
  it("lets nothing be accepted or run twice, and loses nothing acknowledged", async () => {
    // The server's own default would lose the last commits in a crash.
    const server = await ownServer("-c synchronous_commit=off")
    const place = { url: server.url }
    const run = (effect) => Effect.runPromise(Effect.provide(effect, servicesAt(place)))
    const tokens = await run(Effect.replicateEffect(issueText(), 300))
    const ids = (await run(Effect.replicateEffect(approvedRefund(), 80))).map(({ id }) => id)
    const runsFile = join(tempFolder(), "runs")

    const shared = { place, persist: true, concurrency: 2 }
    const workers = await Promise.all([
      ...range(2).map(() => startWorker("consume", { ...shared, items: tokens, pauseMillis: 10 })),
      ...range(2).map(() => startWorker("execute", { ...shared, items: ids, pauseMillis: 40, runsFile }))
    ])
    for (const worker of workers) worker.go()
    await Promise.all(workers.map((worker) => worker.reported(10)))
    server.crash()
    await setTimeout(300)
    server.start()
    const reports = await Promise.all(workers.map((worker) => worker.finished))

    const succeeded = (some) =>
      some
        .flat()
        .filter(({ code }) => code === "ok")
        .map(({ index }) => index)
    const accepted = succeeded(reports.slice(0, 2))
    const runs = readFileSync(runsFile, "utf8").trim().split("\n")
    expect(new Set(reports.flat().map(({ code }) => code))).toEqual(
      new Set(["ok", "replayed", "wrong_state", "nonce_store_unavailable", "store_unavailable"])
    )
    expect(new Set(accepted).size).toBe(accepted.length)
    expect(new Set(runs).size).toBe(runs.length)
    expect(succeeded(reports.slice(2))).toHaveLength(runs.length)
    // Only a commit that was in flight at the crash can be lost to every caller.
    expect(accepted.length).toBeGreaterThanOrEqual(300 - 4)
    expect(runs.length).toBeGreaterThanOrEqual(80 - 4)

    const replays = await run(Effect.forEach(tokens, (token) => codeOf(ApprovalVerifier.consume(token, expected))))
    expect(new Set(replays)).toEqual(new Set(["replayed"]))
    for (const { state } of await run(Effect.forEach(runs, ApprovalLedger.status))) {
      expect(["succeeded", "executing"]).toContain(state)
    }
  })

  it("denies a claim whose commit is never answered, and recovers by itself", async () => {
    const proxy = await startProxy((await ownServer()).port)
    const claim = (name) => NonceStore.claim(digest(name), { expiresAt: 100, now: 0 })
    await Effect.gen(function* () {
      yield* claim("warm")
      proxy.isSilent = true
      expect((yield* Effect.flip(claim("a"))).reason._tag).toBe("Timeout")

      for (const socket of proxy.sockets) socket.destroy()
      proxy.isSilent = false
      expect(yield* Effect.retry(claim("a"), { schedule: Schedule.spaced(50), times: 50 })).toBe(false)
      expect(yield* claim("b")).toBe(true)
    }).pipe(
      Effect.provide(
        servicesAt({ url: proxy.url, maxConnections: 1, connectTimeout: "1 second", statementTimeout: "1 second" })
      ),
      Effect.runPromise
    )
  })

  it("is released although a commit is stuck waiting for a standby", async () => {
    const { url } = await ownServer()
    const place = { url, schema: "stuck", connectTimeout: "500 millis", statementTimeout: "500 millis" }
    const stuckClaim = Effect.gen(function* () {
      yield* rawSql(place, "ALTER SYSTEM SET synchronous_standby_names = 'absent'")
      yield* rawSql(place, "SELECT pg_reload_conf()")
      yield* Effect.sleep("300 millis")
      return yield* Effect.flip(NonceStore.claim(digest("a"), { expiresAt: 100, now: 0 }))
    })
    expect((await Effect.runPromise(Effect.provide(stuckClaim, servicesAt(place)))).reason._tag).toBe("Timeout")
  })
})
