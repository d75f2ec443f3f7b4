import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer, Redacted } from "effect"
import { ApprovalLedger, ApprovalVerifier, ConsentVerifier, NonceStore, Review } from "effect-approvals"
import { ApprovalTool } from "effect-approvals/ai"
import { PostgresDatabase } from "effect-approvals/postgres"
import { TestApprovals } from "effect-approvals/testing"
import { statSync } from "node:fs"
import { onTestFinished } from "vitest"
import { race, startWorker } from "../support/children.ts"
import { onEachEngine, postgresPlace, postgresUrl, rawSql } from "../support/engines.ts"
import * as Fixture from "../support/fixtures.ts"
import { databaseAt, executeRefund, finance, openRefund, outcomeOf, range, servicesAt } from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"
import { events, until } from "../support/workflow.ts"
import { restore, stored } from "./stored/restore.ts"
import { SAVED_AT } from "./stored/scenario.ts"

const opening = (place) => outcomeOf(Effect.scoped(Layer.build(databaseAt(place))))

onEachEngine("version 1", (newPlace) => {
  const restored = (name) =>
    Effect.tap(Effect.sync(newPlace), (place) => Effect.andThen(restore(name, place), setSeconds(SAVED_AT)))

  it.effect("requests migrate whole, and the open ones can be approved and run", () =>
    Effect.flatMap(restored("v1-requests"), (place) =>
      Effect.gen(function* () {
        const { items } = yield* ApprovalLedger.list()
        expect(items.map(({ approvedCount, state }) => `${state} ${approvedCount}`)).toEqual([
          "expired 0",
          "unknown 2",
          "executing 2",
          "failed 2",
          "cancelled 0",
          "pending 1",
          "pending 1",
          "pending 0"
        ])
        const [half, voided, announced] = items.slice(5).map(({ request }) => request)
        expect(yield* events(voided.id)).toEqual([
          "opened",
          "approval_recorded",
          "approval_recorded",
          "approval_voided"
        ])
        const inbox = yield* ApprovalLedger.inbox({ reviewer: Fixture.person("user-3"), roles: [finance] })
        expect(inbox.items.map(({ request }) => request)).toEqual([voided, announced])

        expect(yield* openRefund({ key: "half" })).toEqual(half)
        expect((yield* ApprovalLedger.submit(stored("v1-unsent-vote.txt"))).state).toBe("approved")
        expect(yield* outcomeOf(executeRefund(half))).toBe("ok")

        const request = () => ({ key: "announced", requester: Fixture.person("agent"), expiresIn: "1 day" })
        const tool = ApprovalTool.make(
          Fixture.Refund,
          { request, onRequest: () => Effect.die("announced twice") },
          () => Effect.void
        )
        expect(yield* tool.handle(Fixture.refund)).toMatchObject({ status: "pending", requestId: announced.id })
      }).pipe(Effect.provide(servicesAt(place)))
    )
  )

  it.effect("requests can be denied and revoked once the ledger has a secret", () =>
    Effect.flatMap(restored("v1-requests"), (place) =>
      Effect.gen(function* () {
        const { id } = yield* openRefund({ key: "half", requester: { id: "agent" } })
        yield* ApprovalLedger.revoke({ id: "user-1" }, { by: { id: "operator" } })
        expect((yield* events(id)).at(-1)).toBe("approval_voided")
        const reviewer = { id: "user-3", roles: [finance] }
        expect(yield* outcomeOf(Review.approve(id, reviewer))).toBe("not_allowed NoContent")
        expect((yield* Review.deny(id, reviewer, { reason: "No" })).state).toBe("denied")
      }).pipe(
        Effect.provide(
          TestApprovals.layer({
            policies: [Fixture.refundPolicy],
            actions: [Fixture.Refund],
            keys: Fixture.testKeys,
            database: databaseAt(place)
          })
        )
      )
    )
  )

  it.effect("keeps a row with an unknown field as it was, and damaged by itself", () =>
    Effect.gen(function* () {
      const place = yield* restored("v1")
      yield* rawSql(
        place,
        `UPDATE approval_requests SET details = REPLACE(details, '"since"', '"mystery":1,"since"') WHERE state = 'denied'`
      )
      const { damaged, items } = yield* Effect.provide(ApprovalLedger.list(), servicesAt(place))
      expect([items.length, damaged.length]).toEqual([2, 1])
      expect(yield* rawSql(place, "SELECT 1 FROM approval_events WHERE body LIKE '%mystery%'")).toHaveLength(1)
    })
  )

  it.effect("is left alone with migrate: false, and afterwards has no table for the older release to write to", () =>
    Effect.gen(function* () {
      const place = yield* restored("v1")
      const olderWrite = Effect.isSuccess(rawSql(place, "UPDATE approval_requests SET state = state"))
      expect([yield* opening({ ...place, migrate: false }), yield* olderWrite]).toEqual([
        "store_unavailable NeedsMigration",
        true
      ])
      expect([yield* opening(place), yield* olderWrite]).toEqual(["ok", false])
    })
  )

  it.effect("survives a migration that is killed midway, and one that four processes race for", () =>
    Effect.gen(function* () {
      const place = yield* restored("v1")
      const suffix = "CAST(n + 100000 AS TEXT)"
      yield* rawSql(
        place,
        `WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 5000)
        INSERT INTO approval_requests (id, idempotency_key, action_class, expires_at, has_key, state, details)
        SELECT SUBSTR(id, 1, 34) || ${suffix}, SUBSTR(idempotency_key, 1, 65) || ${suffix}, action_class, expires_at, has_key, state,
          REPLACE(details, id, SUBSTR(id, 1, 34) || ${suffix}) FROM approval_requests, numbers WHERE state = 'succeeded'`
      )
      const isMigrating = place.path
        ? () => statSync(`${place.path}-journal`, { throwIfNoEntry: false })?.size > 0
        : Effect.map(
            rawSql(
              place,
              `SELECT 1 FROM pg_locks WHERE relation = (SELECT oid FROM pg_class WHERE relname = 'approval_requests' AND relnamespace = '${place.schema}'::regnamespace) AND mode = 'AccessExclusiveLock'`
            ),
            (rows) => rows.length > 0
          )
      const victim = yield* Effect.promise(() => startWorker("list", { place }))
      victim.go()
      yield* until(isMigrating)
      victim.kill()
      expect(yield* Effect.promise(() => victim.finished)).toEqual([])
      expect(yield* opening({ ...place, migrate: false })).toBe("store_unavailable NeedsMigration")

      expect(yield* Effect.promise(() => race(range(4).map(() => ["list", { place }])))).toEqual([[1], [1], [1], [1]])
      expect(yield* rawSql(place, "SELECT 1 FROM approval_ledger")).toHaveLength(5003)
    })
  )

  it.effect("refuses no credential for being older than the migration", () =>
    Effect.gen(function* () {
      const place = yield* restored("v1")
      const token = yield* Effect.provide(Fixture.issueText(), TestApprovals.layer())
      yield* setSeconds(SAVED_AT + 100)
      expect(
        yield* outcomeOf(Effect.provide(ApprovalVerifier.consume(token, Fixture.expected), servicesAt(place)))
      ).toBe("ok")
    })
  )
})

onEachEngine("a new database", (newPlace) => {
  it.effect("refuses a token or a receipt that was issued over two seconds before it", () =>
    Effect.gen(function* () {
      yield* setSeconds(1000)
      const [token, receipt] = yield* Effect.provide(
        Effect.all([Fixture.issueText(), Fixture.consentText()]),
        TestApprovals.layer()
      )
      const use = Effect.all([
        outcomeOf(ApprovalVerifier.consume(token, Fixture.expected)),
        outcomeOf(ConsentVerifier.verify(receipt, Fixture.call))
      ])
      const [inTime, lost] = [newPlace(), newPlace()]
      yield* setSeconds(1002)
      yield* opening(inTime)
      yield* setSeconds(1003)
      expect(yield* Effect.provide(use, servicesAt(lost))).toEqual(
        range(2).map(() => "nonce_store_unavailable CreatedLater")
      )
      expect(
        (yield* Effect.flip(Effect.provide(ApprovalVerifier.consume(token, Fixture.expected), servicesAt(lost))))
          .message
      ).toMatch(/approve again/)
      expect(yield* Effect.provide(use, servicesAt(inTime))).toEqual(["ok", "ok"])
      expect(yield* Effect.provide(use, TestApprovals.layer({ nonceStore: NonceStore.layerMemory() }))).toEqual([
        "ok",
        "ok"
      ])
    })
  )
})

describe.skipIf(postgresUrl === undefined)("a role that may not change tables", () => {
  it.effect("is told to have version 1 migrated, and keeps its grants when an administrator has", () =>
    Effect.gen(function* () {
      const user = `app_${crypto.randomUUID().slice(0, 8)}`
      onTestFinished(() => Effect.runPromise(rawSql({ url: postgresUrl, schema: "public" }, `DROP ROLE ${user}`)))
      const place = postgresPlace()
      yield* restore("v1", place)
      yield* rawSql(place, `CREATE ROLE ${user} LOGIN PASSWORD '${user}'`)
      yield* rawSql(place, `GRANT USAGE ON SCHEMA ${place.schema} TO ${user}`)
      yield* rawSql(place, `GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ${place.schema} TO ${user}`)
      const limited = { ...place, url: Object.assign(new URL(postgresUrl), { username: user, password: user }).href }
      expect(yield* opening(limited)).toBe("store_unavailable NeedsMigration")
      yield* PostgresDatabase.migrate({ ...place, url: Redacted.make(place.url) })
      expect(
        yield* outcomeOf(
          Effect.provide(
            Effect.flatMap(Fixture.approvedRefund(), (request) => executeRefund(request)),
            servicesAt(limited)
          )
        )
      ).toBe("ok")
    })
  )
})
