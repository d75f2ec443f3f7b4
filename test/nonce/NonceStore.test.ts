import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer } from "effect"
import { ApprovalVerifier, NonceStore } from "effect-approvals"
import { NonceStoreContract } from "effect-approvals/testing"
import { SqlClient } from "effect/sql"
import { Database } from "../../src/database/Database.ts"
import { onEachEngine, rawClient, rawSql } from "../support/engines.ts"
import { codeOf, databaseAt, digest, expected, issueText, range, servicesAt } from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"

const claim = (name, expiresAt = 100, now = 0) =>
  Effect.catch(NonceStore.claim(digest(name), { expiresAt, now }), (error) =>
    Effect.succeed(error.reason?._tag ?? error.code)
  )
const together = (claims) => Effect.all(claims, { concurrency: "unbounded" })
const storeAt = (place) => Layer.provideMerge(NonceStore.layerDatabase, databaseAt(place))

const everyStore = (emptyStore) => {
  for (const { name, run } of NonceStoreContract.cases(emptyStore)) it.effect(name, () => run)

  it.effect("fails a claim at or before the latest expiry that it has purged", () =>
    Effect.gen(function* () {
      yield* Effect.all([claim("a", 100), claim("b", 90), claim("c", 101)])
      expect(yield* claim("d", 300, 100)).toBe(true)
      const late = yield* Effect.all([claim("a", 100, 99), claim("e", 100, 99), claim("f", 50), claim("c", 101, 99)])
      expect(late).toEqual(["clock_rollback", "clock_rollback", "clock_rollback", false])
      expect([yield* claim("e", 101, 99), yield* claim("a", 200, 100)]).toEqual([true, true])
    }).pipe(Effect.provide(emptyStore()))
  )

  it.effect("refuses bad arguments and claims that have already expired, and loses nothing", () =>
    Effect.gen(function* () {
      yield* claim("a")
      const failure = (nonceDigest, window) => Effect.flip(NonceStore.claim(nonceDigest, window))
      expect(yield* failure("nonce", { expiresAt: 100, now: 0 })).toMatchObject({
        code: "invalid_digest",
        field: "nonce_digest"
      })
      expect(yield* failure(digest(1), { expiresAt: 1.5, now: 0 })).toMatchObject({ field: "expires_at" })
      expect(yield* failure(digest(1), { expiresAt: 100, now: Infinity })).toMatchObject({ field: "now" })
      expect([yield* claim("b", 50, 50), yield* claim("a")]).toEqual([false, false])
    }).pipe(Effect.provide(emptyStore()))
  )
}

describe("NonceStore in memory", () => {
  everyStore(() => NonceStore.layerMemory())

  it.effect("refuses when full, and takes claims again as others expire", () =>
    Effect.gen(function* () {
      const results = yield* Effect.all([claim("a", 10), claim("b"), claim("c"), claim("a", 10), claim("c", 100, 10)])
      expect(results).toEqual([true, true, "Full", false, true])
    }).pipe(Effect.provide(NonceStore.layerMemory({ capacity: 2 })))
  )

  it.effect("keeps its claims when one Layer value is provided twice", () =>
    Effect.gen(function* () {
      const once = Effect.provide(claim("a"), NonceStore.layerMemory())
      expect([yield* once, yield* once]).toEqual([true, false])
    })
  )

  it.effect("refuses a capacity of zero", () =>
    Effect.map(Effect.flip(Layer.build(NonceStore.layerMemory({ capacity: 0 }))), (error) =>
      expect(error).toMatchObject({ code: "invalid_capacity", field: "capacity" })
    )
  )
})

onEachEngine("NonceStore", (newPlace) => {
  everyStore(() => storeAt(newPlace()))

  it.effect("keeps claims and its watermark when reopened", () =>
    Effect.gen(function* () {
      const reopened = Effect.provide(storeAt(newPlace()))
      yield* reopened(Effect.all([claim("a", 10), claim("b", 100, 10)]))
      expect(yield* reopened(Effect.all([claim("a", 10), claim("b")]))).toEqual(["clock_rollback", false])
    })
  )

  it.effect("shares commits between concurrent claims, and denies all of one whose outcome is unknown", () =>
    Effect.gen(function* () {
      const database = yield* Database
      let transactions = 0
      let losesAnswer = false
      const write = (statements) =>
        Effect.flatMap(database.write(statements), (result) => {
          transactions++
          return losesAnswer ? Effect.fail({ reason: { _tag: "Unreachable" } }) : Effect.succeed(result)
        })
      yield* Effect.gen(function* () {
        yield* claim("first")
        transactions = 0
        expect(yield* together(range(64).map((name) => claim(name)))).not.toContain(false)
        expect(transactions).toBe(1)

        losesAnswer = true
        expect(new Set(yield* together(range(600).map((name) => claim(`x${name}`))))).toEqual(new Set(["Unreachable"]))
        losesAnswer = false
        expect(yield* claim("x0")).toBe(false)
      }).pipe(Effect.provide(NonceStore.layerDatabase), Effect.provideService(Database, { ...database, write }))
    }).pipe(Effect.provide(databaseAt(newPlace())))
  )

  it.effect("is not harmed by an interrupted caller", () =>
    Effect.gen(function* () {
      const fibers = yield* Effect.forEach(range(10), (name) =>
        Effect.forkChild(claim(name), { startImmediately: true })
      )
      yield* Fiber.interrupt(fibers[0])
      expect(yield* Fiber.joinAll(fibers.slice(1))).toEqual(range(9).map(() => true))
    }).pipe(Effect.provide(storeAt(newPlace())))
  )

  it.effect("keeps a claim when the caller's own transaction rolls back", () => {
    const place = newPlace()
    const callers = place.url === undefined ? newPlace() : place
    return Effect.gen(function* () {
      const sql = yield* SqlClient.SqlClient
      yield* Effect.flip(sql.withTransaction(Effect.andThen(claim("a"), Effect.fail("rolled back"))))
      expect(yield* claim("a")).toBe(false)
    }).pipe(Effect.provide([storeAt(place), rawClient(callers)]), Effect.provideService(SqlClient.SafeIntegers, true))
  })

  it.effect("levels off under steady traffic, and works off a backlog", () => {
    const place = newPlace()
    const rows = Effect.map(rawSql(place, "SELECT COUNT(*) AS n FROM approval_nonces"), ([{ n }]) => Number(n))
    return Effect.gen(function* () {
      for (const now of range(12)) yield* together(range(300).map((name) => claim(`${now}/${name}`, now + 3, now)))
      expect(yield* rows).toBe(900)
      for (const name of range(7)) yield* claim(name, 200, 100)
      expect(yield* rows).toBe(7)
    }).pipe(Effect.provide(storeAt(place)))
  })

  it.effect("fails after its Layer is released", () =>
    Effect.gen(function* () {
      const store = yield* Effect.provide(NonceStore.NonceStore, storeAt(newPlace()))
      expect(yield* Effect.provideService(claim("a"), NonceStore.NonceStore, store)).toBe("Closed")
    })
  )

  it.effect("recovers from a clock that jumped ahead, without reopening a replay", () =>
    Effect.gen(function* () {
      const consume = (token) => codeOf(ApprovalVerifier.consume(token, expected))
      const useOneAt = (seconds) =>
        Effect.andThen(setSeconds(seconds), issueText()).pipe(
          Effect.tap((token) => Effect.map(consume(token), (code) => expect(code).toBe("ok")))
        )
      const [today, future] = [1_800_000_000, 2_800_000_000]
      const before = yield* useOneAt(today)
      const during = yield* useOneAt(future)
      for (const hour of range(40)) yield* useOneAt(future + 3600 * (hour + 1))

      yield* setSeconds(today + 10)
      const fresh = yield* issueText()
      expect(yield* consume(fresh)).toBe("clock_rollback")
      yield* NonceStore.resetClock
      expect([yield* consume(fresh), yield* consume(before)]).toEqual(["ok", "clock_rollback"])

      yield* useOneAt(today + 86_400)
      yield* setSeconds(future)
      expect(yield* consume(during)).toBe("clock_rollback")
    }).pipe(Effect.provide(servicesAt(newPlace())))
  )

  it.effect("fails closed on a malformed purge history", () => {
    const place = newPlace()
    return Effect.gen(function* () {
      yield* rawSql(place, `UPDATE approval_nonce_purges SET history = '{"watermark":null,"spans":[]}'`)
      expect(yield* claim("a")).toBe("Corrupt")
    }).pipe(Effect.provide(storeAt(place)))
  })
})
