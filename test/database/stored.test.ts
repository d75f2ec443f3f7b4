import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { ApprovalLedger, NonceStore } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { onEachEngine } from "../support/engines.ts"
import {
  authorize,
  collect,
  digest,
  executeRefund,
  finance,
  openRefund,
  outcomeOf,
  role,
  servicesAt
} from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"
import { restore } from "./stored/restore.ts"
import { SAVED_AT } from "./stored/scenario.ts"

onEachEngine("a stored database", (newPlace) => {
  it.effect.each(["v1"])("of schema %s opens whole", (version) =>
    Effect.gen(function* () {
      const place = newPlace()
      yield* restore(version, place)
      yield* setSeconds(SAVED_AT)
      const collected = yield* Effect.provide(
        authorize(finance, { nonce: `nonce_${"1".repeat(32)}` }),
        TestApprovals.layer()
      )

      yield* Effect.gen(function* () {
        expect(yield* NonceStore.claim(digest("live"), { expiresAt: 2000, now: SAVED_AT })).toBe(false)
        expect(yield* outcomeOf(NonceStore.claim(digest("purged"), { expiresAt: 50, now: 0 }))).toBe("clock_rollback")
        expect([(yield* collect("slot")).approvedCount, (yield* collect("other", [collected])).approvedCount]).toEqual([
          1, 0
        ])

        const { items } = yield* ApprovalLedger.list()
        expect(items.map(({ state, votes }) => `${state} ${votes.length}`)).toEqual([
          "approved 2",
          "succeeded 2",
          "denied 1"
        ])
        expect(yield* ApprovalLedger.history(items[1].request.id)).toHaveLength(6)
        expect(yield* outcomeOf(openRefund({ key: "pruned" }))).toMatch(/^request_pruned/)
        expect(
          yield* outcomeOf(executeRefund(yield* openRefund({ key: "approved", requesterRole: role("agent") })))
        ).toBe("ok")
      }).pipe(Effect.provide(servicesAt({ ...place, create: false })))
    })
  )
})
