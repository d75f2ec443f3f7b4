import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer, Schedule } from "effect"
import { ApprovalLedger, ApprovalVerifier, NonceStore } from "effect-approvals"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { onTestFinished } from "vitest"
import { startWorker } from "../support/children.ts"
import { rawSql, tempFolder } from "../support/engines.ts"
import {
  approvedRefund,
  approveFully,
  codeOf,
  databaseAt,
  digest,
  executeRefund,
  expected,
  issueText,
  openRefund,
  outcomeOf,
  range,
  servicesAt,
  stateOf
} from "../support/fixtures.ts"
import { HOSTILE_DEFAULTS, postgresBinaries, startPostgres } from "../support/postgresServer.ts"
import { pgbouncerBinary, startPgBouncer } from "../support/pgbouncer.ts"
import { startProxy } from "../support/proxy.ts"

const ownServer = async (settings, primary) => {
  const server = await startPostgres(settings, primary)
  onTestFinished(server.remove)
  return server
}

describe.skipIf(postgresBinaries === undefined)("a PostgreSQL outage", () => {
  const routes = ["direct", ...(pgbouncerBinary ? ["transaction", "session"] : [])]
  it.each(routes)("lets nothing be accepted or run twice, and loses nothing acknowledged: %s", async (route) => {
    // The server's own default would lose the last commits in a crash.
    const server = await ownServer(HOSTILE_DEFAULTS)
    const pooler = route === "direct" ? undefined : await startPgBouncer(server.port, route)
    onTestFinished(() => pooler?.remove())
    const place = { url: (pooler ?? server).url, maxConnections: 4 }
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
    const codes = new Set(reports.flat().map(({ code }) => code))
    // A pooler may hold a caller through the whole outage.
    if (route === "direct") expect(codes).toContain("nonce_store_unavailable")
    expect(["ok", "replayed", "wrong_state", "nonce_store_unavailable", "store_unavailable"]).toEqual(
      expect.arrayContaining([...codes])
    )
    expect(new Set(accepted).size).toBe(accepted.length)
    expect(new Set(runs).size).toBe(runs.length)
    expect(succeeded(reports.slice(2))).toHaveLength(runs.length)
    // Only a commit that was in flight at the crash can be lost to every caller.
    expect(accepted.length).toBeGreaterThanOrEqual(300 - 4)
    expect(runs).toHaveLength(80)

    const replays = await run(Effect.forEach(tokens, (token) => codeOf(ApprovalVerifier.consume(token, expected))))
    expect(new Set(replays)).toEqual(new Set(["replayed"]))
    for (const { state } of await run(Effect.forEach(runs, ApprovalLedger.status))) {
      expect(state).toBe("succeeded")
    }
  })

  it("denies a claim whose commit is never answered, and recovers by itself", async () => {
    const proxy = await startProxy((await ownServer()).port)
    const claim = (name) => NonceStore.claim(digest(name), { expiresAt: 100, now: 0 })
    await Effect.gen(function* () {
      yield* claim("warm")
      proxy.isSilent = true
      expect((yield* Effect.flip(claim("a"))).reason._tag).toBe("Timeout")

      proxy.hangUp()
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

  it("does not lose the outcome of a handler, or end a wait, when the server restarts", async () => {
    const server = await ownServer()
    await Effect.gen(function* () {
      const [running, undecided] = [yield* approvedRefund(), yield* openRefund()]
      const waiting = yield* Effect.forkChild(ApprovalLedger.awaitDecision(undecided.id))
      const restart = Effect.sync(() => (server.crash(), void setTimeout(1000).then(server.start)))
      yield* executeRefund(running, restart)
      expect(yield* stateOf(running)).toBe("succeeded")
      yield* Effect.provide(approveFully(undecided), servicesAt({ url: server.url }))
      expect((yield* Fiber.join(waiting)).state).toBe("approved")
    }).pipe(Effect.provide(servicesAt({ url: server.url })), Effect.runPromise)
  })

  it("runs the handler once when the reply to the starting commit is lost", async () => {
    const proxy = await startProxy((await ownServer()).port)
    await Effect.gen(function* () {
      const request = yield* approvedRefund()
      let [lost, runs] = [0, 0]
      proxy.losesAnswerTo = (sent) => sent.includes('"event":"executing"') && ++lost === 1
      yield* executeRefund(
        request,
        Effect.sync(() => runs++)
      )
      expect([lost, runs, yield* stateOf(request)]).toEqual([1, 1, "succeeded"])
    }).pipe(Effect.provide(servicesAt({ url: proxy.url })), Effect.runPromise)
  })

  it("refuses to open on a standby, and recovers after its connections have led to one", async () => {
    const primary = await ownServer()
    const proxy = await startProxy(primary.port)
    const claim = (name) => outcomeOf(NonceStore.claim(digest(name), { expiresAt: 100, now: 0 }))
    await Effect.gen(function* () {
      const request = yield* openRefund()
      const standby = yield* Effect.promise(() => ownServer("", primary))
      expect(yield* outcomeOf(Effect.scoped(Layer.build(databaseAt({ url: standby.url }))))).toBe(
        "store_unavailable Standby"
      )

      proxy.port = standby.port
      proxy.hangUp()
      yield* Effect.sleep("50 millis")
      expect([yield* claim("a"), yield* outcomeOf(stateOf(request))]).toEqual([
        "nonce_store_unavailable Standby",
        "store_unavailable Standby"
      ])
      proxy.port = primary.port
      expect(yield* claim("a")).toBe("ok")
    }).pipe(Effect.provide(servicesAt({ url: proxy.url })), Effect.runPromise)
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
