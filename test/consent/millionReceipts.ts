// Run as a child process with --expose-gc. Reports how much the heap has grown once a million receipts have expired.
import { Effect } from "effect"
import { ConsentIssuer, ConsentVerifier } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { TestClock } from "effect/testing"
import { call } from "../support/fixtures.ts"

const heapBytes = () => {
  globalThis.gc()
  return process.memoryUsage().heapUsed
}
const useOne = Effect.flatMap(ConsentIssuer.issue(call), (receipt) => ConsentVerifier.verify(receipt, call))

const report = await Effect.gen(function* () {
  const before = heapBytes()
  yield* Effect.replicateEffect(useOne, 1_000_000, { discard: true })
  yield* TestClock.adjust("5 minutes")
  // One more use is all that it takes. Listing the ids would purge them too, so that comes after the measurement.
  yield* useOne
  const grownBytes = heapBytes() - before
  yield* TestClock.adjust("5 minutes")
  return { grownBytes, ids: yield* ConsentVerifier.consumedReceiptIds }
}).pipe(Effect.provide([TestApprovals.layer(), TestClock.layer()]), Effect.runPromise)

console.log(JSON.stringify(report))
