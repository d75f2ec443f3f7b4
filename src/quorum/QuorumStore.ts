/**
 * Collects approvals over time, across processes and restarts.
 *
 * @module
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ApprovalClockRollback, ApprovalInvalidArgument, ApprovalStoreUnavailable } from "../core/ApprovalError.ts"
import { Argument } from "../core/internal/Check.ts"
import * as Format from "../core/internal/Format.ts"
import { operation } from "../core/internal/telemetry.ts"
import { Database } from "../database/Database.ts"
import { sql } from "../database/sql.ts"
import type { ApprovalKey } from "../keys/ApprovalKey.ts"
import { currentKey, type KeyOutage, stillVouches } from "../keys/internal/lookup.ts"
import { KeyProvider } from "../keys/KeyProvider.ts"
import { collectInto } from "./internal/collect.ts"
import { decide, type Question, readSubmissionOrThrow } from "./internal/evidence.ts"
import type { QuorumDecision } from "./QuorumDecision.ts"
import { QuorumEvaluator } from "./QuorumEvaluator.ts"

export interface CollectOptions extends Question {
  /** Names the slot: one logical action, kept the same while that action is edited. */
  readonly progressDigest: string
}

export type CollectError = ApprovalInvalidArgument | ApprovalClockRollback | ApprovalStoreUnavailable | KeyOutage

/** The service. Build it with {@link layerDatabase}. */
export class QuorumStore extends Context.Service<
  QuorumStore,
  { readonly collect: (options: CollectOptions) => Effect.Effect<QuorumDecision, CollectError> }
>()("effect-approvals/QuorumStore") {}

const collecting = operation("QuorumStore.collect")

const make = Effect.gen(function* () {
  const database = yield* Database
  const provider = yield* KeyProvider
  const { policyOf } = yield* QuorumEvaluator

  return QuorumStore.of({
    collect: Effect.fnUntraced(function* (options: CollectOptions) {
      const { slot, submission } = yield* Argument.run(() => ({
        slot: Argument.expect(Format.digest, options.progressDigest, "progress_digest"),
        submission: readSubmissionOrThrow(policyOf, options)
      }))
      const live = yield* database.transaction((tx) =>
        collectInto(tx, slot, submission, database.clockToleranceSeconds)
      )
      // After the commit, so that no lock is held while a key is looked up.
      const keys = new Map<string, ApprovalKey | undefined>()
      for (const { key } of live)
        if (key && !keys.has(key.id)) keys.set(key.id, yield* currentKey(provider.get, key.id))
      return decide(
        submission,
        live.filter(({ key, role }) => !key || stillVouches(keys.get(key.id), key.fingerprint, role))
      )
    }, collecting.traced)
  })
})

/** A store in the application's database, under the policies of its `QuorumEvaluator` and the verifier's keys. */
export const layerDatabase: Layer.Layer<QuorumStore, never, Database | QuorumEvaluator | KeyProvider> = Layer.fresh(
  Layer.effect(QuorumStore, make)
)

/**
 * Adds authorizations to a slot and says where its quorum stands. With none, it only rechecks.
 *
 * A different action, policy or requester role empties the slot, so always pass the current action. Each token is
 * collected once, in one slot, even if it was not eligible; going back to an earlier action restores nothing. An approval
 * stops counting when its key is removed or replaced.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { type ApprovalAuthorization, QuorumStore } from "effect-approvals"
 *
 * const isApproved = (progressDigest: string, actionDigest: string, one: ApprovalAuthorization.ApprovalAuthorization) =>
 *   QuorumStore.collect({
 *     progressDigest,
 *     actionClass: "medication-order",
 *     actionDigest,
 *     requesterRole: "role:org.example/agent",
 *     authorizations: [one]
 *   }).pipe(Effect.map((decision) => decision.satisfied))
 * ```
 */
export const collect = (options: CollectOptions): Effect.Effect<QuorumDecision, CollectError, QuorumStore> =>
  QuorumStore.use((store) => store.collect(options))

/**
 * For an operator, after a clock that had jumped ahead is set right: lets the database take collects again.
 *
 * Every partial approval is voided and must be given again. Collected tokens stay collected.
 */
export const resetClock: Effect.Effect<void, ApprovalStoreUnavailable, Database> = operation(
  "QuorumStore.resetClock"
).traced(Database.use((database) => Effect.asVoid(database.write([sql`DELETE FROM approval_slots`]))))
