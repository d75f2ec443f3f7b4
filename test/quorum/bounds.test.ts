import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { QuorumStore } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { Database } from "../../src/database/Database.ts"
import { codeOf, collect, refundPolicy } from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"
import { limits } from "../guarantees/limits.ts"

const inMemory = (options) => Effect.provide(TestApprovals.layer({ policies: [refundPolicy], ...options }))

it.effect("a collect within the clock tolerance passes, and one beyond it does not", () =>
  Effect.gen(function* () {
    const tolerant = { ...(yield* Database), clockToleranceSeconds: 5 }
    const at = (seconds) => Effect.andThen(setSeconds(seconds), codeOf(collect("slot")))
    const codes = Effect.provide(Effect.forEach([100, 95, 94], at), QuorumStore.layerDatabase)
    expect(yield* Effect.provideService(codes, Database, tolerant)).toEqual(["ok", "ok", "clock_rollback"])
  }).pipe(inMemory())
)

it.effect.each(["roles in a policy", "authorizations in a call", "approvals in a slot"])(
  "the limit on %s is exact",
  (name) =>
    Effect.gen(function* () {
      const [limit, code, attempt] = limits[name]
      expect([yield* codeOf(attempt(limit)), yield* codeOf(attempt(limit + 1))]).toEqual(["ok", code])
    }).pipe(inMemory())
)
