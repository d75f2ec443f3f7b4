// What the stored databases hold. To add one for a new schema version, run this file with the new file's path.
import { Effect } from "effect"
import { ApprovalLedger, NonceStore } from "effect-approvals"
import { TestClock } from "effect/testing"
import {
  approvedRefund,
  authorize,
  collect,
  digest,
  executeRefund,
  finance,
  openRefund,
  role,
  servicesAt,
  submitVote
} from "../../support/fixtures.ts"

export const SAVED_AT = 1000

const store = Effect.gen(function* () {
  yield* NonceStore.claim(digest("purged"), { expiresAt: 50, now: 0 })
  yield* Effect.tap(approvedRefund({ key: "pruned", expiresIn: "1 minute" }), (request) => executeRefund(request))
  yield* TestClock.setTime(SAVED_AT * 1000)
  yield* ApprovalLedger.prune
  yield* NonceStore.claim(digest("live"), { expiresAt: 2000, now: SAVED_AT })
  yield* collect("slot", [yield* authorize(finance, { nonce: `nonce_${"1".repeat(32)}` })])
  yield* approvedRefund({ key: "approved", requesterRole: role("agent") })
  yield* Effect.tap(approvedRefund(), (request) => executeRefund(request))
  yield* Effect.tap(openRefund(), (request) => submitVote(request, "user-1", finance, "deny"))
})

if (process.argv[1] === import.meta.filename) {
  await Effect.runPromise(Effect.provide(store, [servicesAt({ path: process.argv[2] }), TestClock.layer()]))
}
