/**
 * Every service, in memory, for an application's tests. Its key is public, so it must never reach production.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Action from "../action/Action.ts"
import * as ConsentIssuer from "../consent/ConsentIssuer.ts"
import * as ConsentPolicy from "../consent/ConsentPolicy.ts"
import * as ConsentVerifier from "../consent/ConsentVerifier.ts"
import {
  type ApprovalInvalidConfiguration,
  ApprovalNonceStoreUnavailable,
  type ApprovalStoreUnavailable,
  type StoreReason
} from "../core/ApprovalError.ts"
import * as Database from "../database/Database.ts"
import { layerMemory } from "../database/sqlite/memory.ts"
import * as KeyProvider from "../keys/KeyProvider.ts"
import { NonceSource } from "../nonce/NonceSource.ts"
import * as NonceStore from "../nonce/NonceStore.ts"
import * as QuorumEvaluator from "../quorum/QuorumEvaluator.ts"
import type * as QuorumPolicy from "../quorum/QuorumPolicy.ts"
import * as QuorumStore from "../quorum/QuorumStore.ts"
import * as ApprovalLedger from "../request/ApprovalLedger.ts"
import { Internals } from "../request/internal/Ledger.ts"
import { OPTION_NAMES } from "../request/internal/makeLedger.ts"
import { readSecrets } from "../request/internal/secrets.ts"
import { makeReview } from "../review/internal/makeReview.ts"
import { voteKeyOf } from "../review/internal/voteKey.ts"
import * as Review from "../review/Review.ts"
import * as ApprovalSigner from "../token/ApprovalSigner.ts"
import * as ApprovalVerifier from "../token/ApprovalVerifier.ts"
import { Setting } from "../core/internal/Check.ts"

/** The fixed key, under the id `default`. It also serves as a secret for `Principal.pseudonym`. */
export const key: Uint8Array = new TextEncoder().encode("effect-approvals: a key for tests only")

/** The client that the `ConsentPolicy` expects, unless `consent` says otherwise. */
export const client = "test-client"

type BuildError = ApprovalInvalidConfiguration | ApprovalStoreUnavailable

export interface Options extends ApprovalLedger.Options {
  /** With these, the ledger keeps content and `Review` works, as under `Approvals.layer`. */
  readonly actions?: ReadonlyArray<Action.Any> | undefined
  /** Quorums and requests need one for each action class. */
  readonly policies?: ReadonlyArray<QuorumPolicy.Options> | undefined
  readonly consent?: ConsentPolicy.Options | undefined
  /** Each of these replaces one dependency, for example with a failing one. With a store, nonces are random. */
  readonly keys?: Layer.Layer<KeyProvider.KeyProvider, BuildError> | undefined
  readonly nonceStore?: Layer.Layer<NonceStore.NonceStore, BuildError, Database.Database> | undefined
  readonly database?: Layer.Layer<Database.Database, BuildError> | undefined
}

export type Services =
  | ApprovalSigner.ApprovalSigner
  | ApprovalVerifier.ApprovalVerifier
  | ApprovalLedger.ApprovalLedger
  | Review.Review
  | QuorumEvaluator.QuorumEvaluator
  | QuorumStore.QuorumStore
  | ConsentIssuer.ConsentIssuer
  | ConsentVerifier.ConsentVerifier
  | ConsentPolicy.ConsentPolicy
  | KeyProvider.KeyProvider
  | NonceStore.NonceStore
  | Database.Database

const countingNonces = (): Layer.Layer<never> => {
  let count = 0
  return Layer.succeed(NonceSource, { next: () => (++count).toString(16).padStart(32, "0") })
}

const build = (options: Options): Layer.Layer<Services, BuildError> => {
  const { actions, consent, database, keys, nonceStore, policies, ...forLedger } = Setting.only(options, [
    "actions",
    "consent",
    "database",
    "keys",
    "nonceStore",
    "policies",
    ...OPTION_NAMES
  ])
  // Without actions there is no secret, so each of its calls is refused.
  const idleReview = Layer.effect(
    Review.Review,
    Effect.gen(function* () {
      return makeReview((yield* ApprovalLedger.ApprovalLedger)[Internals], yield* ApprovalSigner.ApprovalSigner, [])
    })
  )
  return Layer.mergeAll(
    actions ? Review.layer({ actions }) : idleReview,
    ApprovalVerifier.layer(),
    QuorumStore.layerDatabase,
    ConsentIssuer.layer(),
    Layer.provideMerge(ConsentPolicy.layer(consent ?? { client }), ConsentVerifier.layer())
  ).pipe(
    Layer.provideMerge([
      ApprovalLedger.layer({ ...(actions && { secret: key }), ...forLedger }),
      ApprovalSigner.layer()
    ]),
    Layer.provideMerge([
      QuorumEvaluator.layer(policies ?? []),
      keys ?? KeyProvider.layerKey(actions ? voteKeyOf(readSecrets(key)[0]).key : key),
      nonceStore ?? NonceStore.layerMemory(),
      // Counting from 1 again would collide with what a store of the test's own has kept.
      (database ?? nonceStore) === undefined ? countingNonces() : Layer.empty
    ]),
    Layer.provideMerge(database ?? layerMemory())
  )
}

/**
 * The real services on a fixed key, nonces that count up from 1, and stores that are empty at each build.
 *
 * They read the test's `Clock`, so `TestClock` moves their time.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { ApprovalLedger } from "effect-approvals"
 * import { TestApprovals } from "effect-approvals/testing"
 *
 * const inbox = Effect.provide(ApprovalLedger.list({ state: "pending" }), TestApprovals.layer())
 * ```
 */
export const layer = (options: Options = {}): Layer.Layer<Services, BuildError> =>
  Layer.unwrap(Effect.suspend(() => Setting.run(() => build(options))))

/** A key provider whose every lookup fails with `ApprovalKeyProviderUnavailable`. */
export const layerFailingKeys: Layer.Layer<KeyProvider.KeyProvider> = KeyProvider.layer(() => Effect.fail("down"))

/** A nonce store whose every claim fails with `ApprovalNonceStoreUnavailable`. */
export const layerFailingNonceStore = (
  reason: StoreReason["_tag"] = "Unreachable"
): Layer.Layer<NonceStore.NonceStore> =>
  Layer.succeed(NonceStore.NonceStore, {
    claim: () => Effect.fail(new ApprovalNonceStoreUnavailable({ reason: { _tag: reason } }))
  })

/** A database whose every transaction fails with `ApprovalStoreUnavailable`, for quorums and requests. */
export const layerFailingDatabase = (reason: StoreReason["_tag"] = "Unreachable"): Layer.Layer<Database.Database> =>
  Layer.succeed(Database.Database, {
    transaction: () => Effect.fail(Database.unavailable(reason)),
    write: () => Effect.fail(Database.unavailable(reason)),
    read: () => Effect.fail(Database.unavailable(reason)),
    checkIntegrity: Effect.fail(Database.unavailable(reason)),
    locks: Database.WHOLE_DATABASE,
    createdAt: -Infinity,
    concurrency: 1,
    clockToleranceSeconds: 0
  })
