/**
 * Every service, in memory, for an application's tests. Its key is public, so it must never reach production.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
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
import { classify, connect, engine } from "../database/sqlite/connection.ts"
import { createTables } from "../database/sqlite/contents.ts"
import * as KeyProvider from "../keys/KeyProvider.ts"
import { NonceSource } from "../nonce/NonceSource.ts"
import * as NonceStore from "../nonce/NonceStore.ts"
import * as QuorumEvaluator from "../quorum/QuorumEvaluator.ts"
import type * as QuorumPolicy from "../quorum/QuorumPolicy.ts"
import * as QuorumStore from "../quorum/QuorumStore.ts"
import * as ApprovalLedger from "../request/ApprovalLedger.ts"
import * as ApprovalSigner from "../token/ApprovalSigner.ts"
import * as ApprovalVerifier from "../token/ApprovalVerifier.ts"
import { Setting } from "../core/internal/Check.ts"

/** The fixed key, under the id `default`. It also serves as a secret for `Principal.pseudonym`. */
export const key: Uint8Array = new TextEncoder().encode("effect-approvals: a key for tests only")

/** The client that the `ConsentPolicy` expects, unless `consent` says otherwise. */
export const client = "test-client"

type BuildError = ApprovalInvalidConfiguration | ApprovalStoreUnavailable

export interface Options {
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
  | QuorumEvaluator.QuorumEvaluator
  | QuorumStore.QuorumStore
  | ConsentIssuer.ConsentIssuer
  | ConsentVerifier.ConsentVerifier
  | ConsentPolicy.ConsentPolicy
  | KeyProvider.KeyProvider
  | NonceStore.NonceStore
  | Database.Database

const memoryDatabase = (): Layer.Layer<Database.Database, ApprovalStoreUnavailable> =>
  Database.layer(
    Effect.map(Effect.tap(connect(":memory:"), createTables), (sql) => engine(sql, sql.withTransaction)),
    classify
  )

const countingNonces = (): Layer.Layer<never> => {
  let count = 0
  return Layer.succeed(NonceSource, { next: () => (++count).toString(16).padStart(32, "0") })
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
  Layer.unwrap(
    Effect.map(
      Setting.run(() => Setting.only(options, ["policies", "consent", "keys", "nonceStore", "database"])),
      () =>
        Layer.mergeAll(
          ApprovalSigner.layer(),
          ApprovalVerifier.layer(),
          ApprovalLedger.layer(),
          QuorumStore.layerDatabase,
          ConsentIssuer.layer(),
          Layer.provideMerge(ConsentPolicy.layer(options.consent ?? { client }), ConsentVerifier.layer())
        ).pipe(
          Layer.provideMerge([
            QuorumEvaluator.layer(options.policies ?? []),
            options.keys ?? KeyProvider.layerKey(key),
            options.nonceStore ?? NonceStore.layerMemory(),
            // Counting from 1 again would collide with what a store of the test's own has kept.
            (options.database ?? options.nonceStore) === undefined ? countingNonces() : Layer.empty
          ]),
          Layer.provideMerge(options.database ?? memoryDatabase())
        )
    )
  )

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
    statements: () => Effect.fail(Database.unavailable(reason)),
    concurrency: 1,
    clockToleranceSeconds: 0
  })
