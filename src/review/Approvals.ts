/**
 * The whole workflow from one secret.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ApprovalInvalidConfiguration, ApprovalStoreUnavailable } from "../core/ApprovalError.ts"
import { Setting } from "../core/internal/Check.ts"
import type { Database } from "../database/Database.ts"
import * as KeyProvider from "../keys/KeyProvider.ts"
import * as QuorumEvaluator from "../quorum/QuorumEvaluator.ts"
import type * as QuorumPolicy from "../quorum/QuorumPolicy.ts"
import * as ApprovalLedger from "../request/ApprovalLedger.ts"
import { OPTION_NAMES } from "../request/internal/makeLedger.ts"
import { readSecrets, type SecretInput } from "../request/internal/secrets.ts"
import * as ApprovalSigner from "../token/ApprovalSigner.ts"
import { voteKeyOf } from "./internal/voteKey.ts"
import * as Review from "./Review.ts"

export interface Options extends ApprovalLedger.Options, Review.Options {
  /** Seals content, derives pseudonyms, and signs votes. `npx effect-approvals keygen` makes one. */
  readonly secret: SecretInput
  /** One for each class of action. */
  readonly policies: ReadonlyArray<QuorumPolicy.Options>
}

export type Services = ApprovalLedger.ApprovalLedger | Review.Review | ApprovalSigner.ApprovalSigner

/**
 * A ledger that keeps content, and `Review`, with an Ed25519 vote key that is derived from the secret.
 *
 * Whoever holds the secret can approve. To keep that power from executors, use `ApprovalLedger.layer` and `Review.layer`.
 * Replacing the secret voids the approvals of open requests.
 *
 * @example
 * ```ts
 * import { Layer, Schema } from "effect"
 * import { Action, Approvals } from "effect-approvals"
 * import { SqliteDatabase } from "effect-approvals/sqlite"
 *
 * declare const secret: string
 * const Refund = Action.define("refund", Schema.Struct({ order: Schema.String, cents: Schema.Int }))
 * const policies = [{ actionClass: "refund", groups: [{ roles: ["role:org.example/finance"] }] }]
 *
 * const App = Approvals.layer({ secret, policies, actions: [Refund] }).pipe(
 *   Layer.provide(SqliteDatabase.layer({ path: "approvals.db" }))
 * )
 * ```
 */
export const layer = (
  options: Options
): Layer.Layer<Services, ApprovalInvalidConfiguration | ApprovalStoreUnavailable, Database> =>
  Layer.unwrap(
    Effect.suspend(() =>
      Setting.run(() => {
        const { actions, policies, ...forLedger } = Setting.only(options, [...OPTION_NAMES, "policies", "actions"])
        const { key, keyId } = voteKeyOf(readSecrets(options.secret)[0])
        return Review.layer({ actions }).pipe(
          Layer.provideMerge([ApprovalLedger.layer(forLedger), ApprovalSigner.layer({ keyId })]),
          Layer.provide([KeyProvider.layerMap({ [keyId]: key }), QuorumEvaluator.layer(policies)])
        )
      })
    )
  )
