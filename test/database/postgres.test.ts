import { describe, expect, it } from "@effect/vitest"
import { Deferred, Effect, Fiber, Layer, Redacted } from "effect"
import { ApprovalLedger, NonceStore } from "effect-approvals"
import { PostgresDatabase } from "effect-approvals/postgres"
import { SqlClient } from "effect/sql"
import { TestClock } from "effect/testing"
import { setTimeout } from "node:timers/promises"
import { onTestFinished } from "vitest"
import { Database } from "../../src/database/Database.ts"
import { sql } from "../../src/database/sql.ts"
import { postgresPlace, postgresUrl, rawClient, rawSql } from "../support/engines.ts"
import {
  authorize,
  codeOf,
  collect,
  databaseAt,
  digest,
  finance,
  openRefund,
  range,
  servicesAt,
  submitVote
} from "../support/fixtures.ts"
import { freePort } from "../support/postgresServer.ts"

const claim = (name, expiresAt = 100, now = 0) => NonceStore.claim(digest(name), { expiresAt, now })
const reasonOf = (effect) => Effect.map(Effect.flip(effect), (error) => error.reason?._tag ?? error.code)
const openFailure = (place) => reasonOf(Effect.scoped(Layer.build(databaseAt(place))))
const inTransaction = (statement) =>
  Database.use((database) => database.transaction((tx) => tx.run(sql.literal(statement))))
const pause = Effect.promise(() => setTimeout(50))
const stored = (name) => `'${Buffer.from(digest(name).slice(7), "hex").toString("base64")}'`

/** Runs statements in another session's transaction, and gives an Effect that commits it. */
const holding = Effect.fnUntraced(function* (place, ...statements) {
  const [held, release] = [yield* Deferred.make(), yield* Deferred.make()]
  const fiber = yield* SqlClient.SqlClient.use((sql) =>
    sql.withTransaction(
      Effect.all([...statements.map((text) => sql.unsafe(text)), Deferred.succeed(held, true), Deferred.await(release)])
    )
  ).pipe(Effect.provide(rawClient(place)), Effect.forkChild)
  yield* Deferred.await(held)
  return Effect.andThen(Deferred.succeed(release, true), Fiber.join(fiber))
})

describe.skipIf(postgresUrl === undefined)("PostgresDatabase", () => {
  it.effect("is created safely by many pools at once, and keeps schemas apart", () =>
    Effect.gen(function* () {
      const [one, other] = [postgresPlace(), postgresPlace()]
      const claims = [...range(8).map(() => one), other].map((place) => Effect.provide(claim("a"), servicesAt(place)))
      expect((yield* Effect.all(claims, { concurrency: "unbounded" })).filter(Boolean)).toHaveLength(2)
    })
  )

  it.effect("refuses missing tables with create: false, an unknown version, and a dropped table", () =>
    Effect.gen(function* () {
      const place = postgresPlace()
      expect(yield* openFailure({ ...place, create: false })).toBe("Missing")
      yield* Effect.provide(inTransaction("UPDATE approval_schema SET version = 3"), databaseAt(place))
      expect(yield* openFailure(place)).toBe("UnsupportedSchema")
      yield* rawSql(place, "UPDATE approval_schema SET version = 2")
      yield* rawSql(place, "DROP TABLE approval_nonces")
      expect(yield* openFailure(place)).toBe("UnsupportedSchema")
    })
  )

  it.effect("runs as a role that may not create tables, after setupSql", () =>
    Effect.gen(function* () {
      const user = `app_${crypto.randomUUID().slice(0, 8)}`
      onTestFinished(() => Effect.runPromise(rawSql({ url: postgresUrl, schema: "public" }, `DROP ROLE ${user}`)))
      const place = postgresPlace()
      yield* rawSql(place, `CREATE ROLE ${user} LOGIN PASSWORD '${user}'`)
      const limited = { ...place, url: Object.assign(new URL(postgresUrl), { username: user, password: user }).href }
      expect(yield* openFailure(limited)).toBe("AccessDenied")

      const script = yield* PostgresDatabase.setupSql({ schema: place.schema })
      for (const statement of script.split(";\n").filter(Boolean))
        yield* rawSql({ ...place, schema: "public" }, statement)
      expect(yield* openFailure(limited)).toBe("AccessDenied")

      yield* rawSql(place, `GRANT USAGE ON SCHEMA ${place.schema} TO ${user}`)
      yield* rawSql(place, `GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ${place.schema} TO ${user}`)
      const work = Effect.all([claim("a"), collect("slot"), openRefund(), ApprovalLedger.prune])
      expect(yield* Effect.provide(codeOf(work), servicesAt({ ...limited, create: false }))).toBe("ok")
    })
  )

  it.effect("overrides an asynchronous commit and a stricter isolation level", () =>
    Effect.gen(function* () {
      const url = new URL(postgresUrl)
      url.searchParams.set("options", "-c synchronous_commit=off -c default_transaction_isolation=serializable")
      const show = inTransaction(
        "SELECT current_setting('synchronous_commit') AS a, current_setting('transaction_isolation') AS b"
      )
      expect(yield* Effect.provide(show, databaseAt({ ...postgresPlace(), url: url.href }))).toEqual([
        { a: "on", b: "read committed" }
      ])
    })
  )

  it.effect("refuses bad options, and a server that is not there", () =>
    Effect.gen(function* () {
      const place = postgresPlace()
      expect(yield* openFailure({ ...place, schema: 'a"; DROP SCHEMA public; --' })).toBe("invalid_schema_name")
      expect(yield* openFailure({ ...place, url: "not a url" })).toBe("invalid_url")
      expect(yield* reasonOf(Layer.build(PostgresDatabase.layer({ url: postgresUrl })))).toBe("invalid_url")
      expect(yield* openFailure({ ...place, statementTimeout: "0 seconds" })).toBe("invalid_duration")
      expect(yield* openFailure({ ...place, clockToleranceSeconds: 301 })).toBe("invalid_skew_limit")
      const url = Redacted.make(`postgres://tester@127.0.0.1:${yield* Effect.promise(freePort)}/postgres`)
      expect(yield* reasonOf(Layer.build(PostgresDatabase.layer({ url })))).toBe("Unreachable")
    })
  )

  it.effect("limits statements and the wait for a connection", () =>
    Effect.gen(function* () {
      const slow = reasonOf(inTransaction("SELECT pg_sleep(30)"))
      expect(yield* Effect.all([slow, slow], { concurrency: 2 })).toEqual(["Timeout", "Unreachable"])
      expect(yield* inTransaction("SELECT 1 AS one")).toEqual([{ one: 1 }])
    }).pipe(
      Effect.provide(
        databaseAt({
          ...postgresPlace(),
          maxConnections: 1,
          connectTimeout: "700 millis",
          statementTimeout: "1500 millis"
        })
      )
    )
  )

  it.effect("limits lock waits, and holds up no other nonce, slot or request meanwhile", () => {
    const place = postgresPlace()
    return Effect.gen(function* () {
      const [locked, free] = [yield* openRefund(), yield* openRefund()]
      yield* collect("locked")
      yield* claim("expired", 1)
      const commit = yield* holding(
        place,
        `INSERT INTO approval_nonces VALUES (${stored("locked")}, 100)`,
        "SELECT * FROM approval_slots FOR UPDATE",
        "SELECT * FROM approval_nonce_purges FOR UPDATE",
        `SELECT * FROM approval_keys WHERE digest = (SELECT key_digest FROM approval_ledger WHERE id = '${locked.id}') FOR UPDATE`
      )
      const blocked = yield* Effect.forEach(
        [claim("locked"), collect("locked"), ApprovalLedger.cancel(locked.id)],
        (work) => Effect.forkChild(reasonOf(work))
      )
      yield* pause
      yield* TestClock.adjust("2 seconds")
      yield* Effect.all([
        claim("free", 100, 2),
        collect("free"),
        ApprovalLedger.cancel(free.id),
        ApprovalLedger.status(locked.id)
      ])
      expect(blocked.map((fiber) => fiber.pollUnsafe())).toEqual([undefined, undefined, undefined])
      expect(yield* Fiber.joinAll(blocked)).toEqual(["Locked", "Locked", "Locked"])
      yield* commit
    }).pipe(Effect.provide(servicesAt({ ...place, lockTimeout: "2 seconds" })))
  })

  it.effect("does not deadlock on batches that overlap in opposite orders", () =>
    Effect.gen(function* () {
      const place = postgresPlace()
      const stores = yield* Effect.forEach(range(4), () => Layer.build(servicesAt(place)))
      for (const round of range(10)) {
        const names = range(256).map((index) => `${round}/${index}`)
        const batches = stores.map((store, index) =>
          Effect.provide(
            Effect.forEach(index % 2 ? names : names.toReversed(), (name) => claim(name), { concurrency: 256 }),
            store
          )
        )
        expect((yield* Effect.all(batches, { concurrency: 4 })).flat().filter(Boolean)).toHaveLength(256)
      }
    })
  )

  it.effect("does not deadlock on batches that mix repeated opens with other steps", () =>
    Effect.gen(function* () {
      const place = postgresPlace()
      const stores = yield* Effect.forEach(range(4), () => Layer.build(servicesAt(place)))
      const step = (index) =>
        Effect.flatMap(openRefund({ key: `${index % 40}` }), (request) => submitVote(request, `user-${index}`, finance))
      const codes = yield* Effect.forEach(
        range(600),
        (index) => Effect.provide(codeOf(step(index * 7)), stores[index % 3]),
        { concurrency: 100 }
      )
      expect(new Set(codes)).toEqual(new Set(["ok"]))
    })
  )

  it.effect("refuses a replay that was waiting while a purge removed its claim", () => {
    const place = postgresPlace()
    return Effect.gen(function* () {
      yield* claim("a")
      const commitPurge = yield* holding(
        place,
        "DELETE FROM approval_nonces",
        `UPDATE approval_nonce_purges SET history = '{"watermark":100,"spans":[[100,100]]}'`
      )
      const replay = yield* Effect.forkChild(codeOf(claim("a", 100, 99)))
      yield* pause
      yield* commitPurge
      expect(yield* Fiber.join(replay)).toBe("clock_rollback")
    }).pipe(Effect.provide(servicesAt(place)))
  })

  it.effect("evaluates a collect at the watermark within the clock tolerance, and fails beyond it", () =>
    Effect.gen(function* () {
      yield* TestClock.setTime(100_000)
      expect((yield* collect("slot", [yield* authorize(finance, { expiresIn: "10 seconds" })])).approvedCount).toBe(1)
      yield* TestClock.setTime(110_000)
      yield* collect("other")
      yield* TestClock.setTime(105_000)
      expect((yield* collect("slot")).approvedCount).toBe(0)
      yield* TestClock.setTime(104_999)
      expect(yield* codeOf(collect("slot"))).toBe("clock_rollback")
    }).pipe(Effect.provide(servicesAt(postgresPlace())))
  )
})
