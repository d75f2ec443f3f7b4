/**
 * The checks that this library's own nonce stores pass, for whoever writes another. They work with any test runner.
 *
 * They run in one process. That claims are durable, and atomic across processes, is yours to test.
 *
 * @module
 */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { sha256 } from "../core/internal/crypto.ts"
import * as NonceStore from "../nonce/NonceStore.ts"

/** The store broke the rule that `rule` names. */
export class ContractViolation extends Schema.TaggedError<ContractViolation>()("ContractViolation", {
  rule: Schema.String
}) {
  override readonly message: string = `The nonce store broke a rule: it ${this.rule}.`
}

// Late enough that times cross 2^31, where a 32-bit column overflows.
const START = 2 ** 31 - 100

const claim = (name: string | number, expiresAfter: number, elapsed: number) =>
  NonceStore.claim(sha256(String(name)), { expiresAt: START + expiresAfter, now: START + elapsed })

const claimAll = (count: number, claimOne: (index: number) => ReturnType<typeof claim>) =>
  Effect.forEach(Arr.range(1, count), claimOne, { concurrency: 250 })

const isTrue = (value: boolean): boolean => value

const rules: Readonly<Record<string, Effect.Effect<boolean, NonceStore.ClaimError, NonceStore.NonceStore>>> = {
  "must accept a digest once": Effect.gen(function* () {
    return (yield* claim("a", 600, 0)) && !(yield* claim("a", 600, 0)) && !(yield* claim("a", 900, 1))
  }),

  "must tell apart digests that differ in one digit": Effect.map(
    claimAll(64, (position) =>
      NonceStore.claim(`sha256:${"1".padStart(position, "0").padEnd(64, "0")}`, { expiresAt: START + 600, now: START })
    ),
    Arr.every(isTrue)
  ),

  "must let exactly one of many concurrent claims win": Effect.map(
    claimAll(500, (index) => claim(Math.ceil(index / 25), 600, 0)),
    (results) => Arr.chunksOf(results, 25).every((rivals) => rivals.filter(isTrue).length === 1)
  ),

  "must keep a claim through its last second": Effect.gen(function* () {
    yield* claim("a", 600, 0)
    yield* claim("other", 1200, 599)
    return !(yield* claim("a", 600, 599))
  }),

  "must not shorten a claim when it is replayed": Effect.gen(function* () {
    yield* claim("a", 600, 0)
    yield* claim("a", 10, 1)
    yield* claim("other", 1200, 500)
    return !(yield* claim("a", 600, 500))
  }),

  "must not evict a live claim to make room": Effect.gen(function* () {
    // A store may refuse when it is full.
    const claimUnlessFull = (index: number) =>
      Effect.catchReason(claim(index, 600, 0), "ApprovalNonceStoreUnavailable", "Full", () => Effect.succeed(false))
    const first = yield* claimAll(5000, claimUnlessFull)
    const again = yield* claimAll(5000, claimUnlessFull)
    return first.some(isTrue) && !again.some(isTrue)
  }),

  "must refuse a replay when the clock steps back past a purge": Effect.gen(function* () {
    yield* claim("a", 600, 0)
    yield* claimAll(300, (index) => claim(index, 90_000, 80_000 + index))
    return !(yield* Effect.catchTag(claim("a", 600, 599), "ApprovalClockRollback", () => Effect.succeed(false)))
  }),

  "must go on accepting new digests after others expire": Effect.gen(function* () {
    yield* claim("a", 600, 0)
    return (yield* claim("b", 1200, 600)) && (yield* claim("c", 601, 600))
  })
}

export interface Case<E> {
  readonly name: string
  readonly run: Effect.Effect<void, ContractViolation | NonceStore.ClaimError | E>
}

/**
 * One test for each rule. `emptyStore` must give a Layer over an empty store each time that it is called.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { NonceStore } from "effect-approvals"
 * import { NonceStoreContract } from "effect-approvals/testing"
 * import { test } from "node:test"
 *
 * for (const { name, run } of NonceStoreContract.cases(() => NonceStore.layerMemory())) {
 *   test(name, () => Effect.runPromise(run))
 * }
 * ```
 */
export const cases = <E>(emptyStore: () => Layer.Layer<NonceStore.NonceStore, E>): ReadonlyArray<Case<E>> =>
  Object.entries(rules).map(([rule, holds]) => ({
    name: rule,
    run: Effect.suspend(() => Effect.provide(holds, emptyStore())).pipe(
      Effect.flatMap((isKept) => (isKept ? Effect.void : new ContractViolation({ rule })))
    )
  }))
