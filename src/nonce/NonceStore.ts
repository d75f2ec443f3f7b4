/**
 * Remembers which tokens and consent receipts were used. It holds only digests and expiries.
 *
 * @module
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ApprovalInvalidConfiguration, ApprovalStoreUnavailable } from "../core/ApprovalError.ts"
import { Setting } from "../core/internal/Check.ts"
import * as Format from "../core/internal/Format.ts"
import { operation } from "../core/internal/telemetry.ts"
import { Database } from "../database/Database.ts"
import { type Claim, type ClaimError, claimOrDeny, type ClaimWindow } from "./internal/claim.ts"
import { makeMemoryClaim } from "./internal/memoryStore.ts"
import { makeSqlClaim, resetWatermark } from "./internal/sqlStore.ts"

export type { ClaimError, ClaimWindow }

/** The service. To write a store of your own, provide it and run `NonceStoreContract` from the testing module. */
export class NonceStore extends Context.Service<NonceStore, { readonly claim: Claim }>()(
  "effect-approvals/NonceStore"
) {}

/**
 * Gives `true` to the first caller that claims a digest, and `false` to every other until `expiresAt`.
 *
 * A claim that expires no later than one already purged fails with `ApprovalClockRollback`: it could be a replay.
 */
export const claim = (nonceDigest: string, window: ClaimWindow): Effect.Effect<boolean, ClaimError, NonceStore> =>
  NonceStore.use((store) => claimOrDeny(store, nonceDigest, window))

/**
 * A store in this process's memory, for 1,000,000 live claims by default. When full it refuses; it never evicts.
 *
 * A restart forgets every claim, and other processes see none: use {@link layerDatabase} there. The claims belong to
 * this call, so providing the Layer twice shares them.
 *
 * @example
 * ```ts
 * import { NonceStore } from "effect-approvals"
 *
 * const Nonces = NonceStore.layerMemory({ capacity: 10_000 })
 * ```
 */
export const layerMemory = (
  options: {
    readonly capacity?: number | undefined
  } = {}
): Layer.Layer<NonceStore, ApprovalInvalidConfiguration> =>
  Layer.effect(
    NonceStore,
    Setting.run(() => ({
      claim: makeMemoryClaim(
        Setting.optional(Format.capacity, Setting.only(options, ["capacity"]).capacity, "capacity") ?? 1_000_000
      )
    }))
  )

/** A durable store in the application's SQLite or PostgreSQL database. Concurrent claims share a commit. */
export const layerDatabase: Layer.Layer<NonceStore, never, Database> = Layer.fresh(
  Layer.effect(
    NonceStore,
    Database.useSync((database) => ({ claim: makeSqlClaim(database) }))
  )
)

/**
 * For an operator, after a clock that had jumped ahead is set right: lets the database take claims again.
 *
 * It never allows a replay. The database goes on refusing the ranges of expiries that it has purged.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { NonceStore } from "effect-approvals"
 * import { SqliteDatabase } from "effect-approvals/sqlite"
 *
 * const recover = Effect.provide(NonceStore.resetClock, SqliteDatabase.layer({ path: "approvals.db", create: false }))
 * ```
 */
export const resetClock: Effect.Effect<void, ApprovalStoreUnavailable, Database> = operation(
  "NonceStore.resetClock"
).traced(Database.use(resetWatermark))
