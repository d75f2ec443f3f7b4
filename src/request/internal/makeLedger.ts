/** Builds a `Ledger` from its Layer's options and services. */
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import type * as Scope from "effect/Scope"
import type { ApprovalInvalidConfiguration, ApprovalStoreUnavailable } from "../../core/ApprovalError.ts"
import { Setting } from "../../core/internal/Check.ts"
import { makeKeyedLock } from "../../core/internal/keyedLock.ts"
import { readMillis, type TimeSpan } from "../../core/internal/time.ts"
import { Database } from "../../database/Database.ts"
import { eagerLookupOf } from "../../keys/internal/lookup.ts"
import { KeyProvider } from "../../keys/KeyProvider.ts"
import { NonceSource } from "../../nonce/NonceSource.ts"
import { QuorumEvaluator } from "../../quorum/QuorumEvaluator.ts"
import type { Ledger } from "./Ledger.ts"
import { readSecrets, type SecretInput } from "./secrets.ts"
import { openStore } from "./store/Store.ts"
import { makeWatcher } from "./watching.ts"

export interface Options {
  /** With it, the ledger keeps inputs, results, names, reasons and context, sealed. Without it, it keeps none. */
  readonly secret?: SecretInput | undefined
  /** Every secret that this database has had before. They unseal and identify, but never verify a vote. */
  readonly formerSecrets?: ReadonlyArray<SecretInput> | undefined
  /** The address of the review page, such as `https://example.org/approvals`. */
  readonly reviewUrl?: string | undefined
  /** When a run that has not reported reads as `unknown`. Nothing is interrupted. By default 15 minutes. */
  readonly unknownAfter?: TimeSpan | undefined
  /** `prune` spares a request that changed more recently than this. By default it spares none that is past its expiry. */
  readonly keepFor?: TimeSpan | undefined
  /** How long a start or an outcome is retried through an outage. By default 1 minute. */
  readonly retryFor?: TimeSpan | undefined
}

export const OPTION_NAMES = ["secret", "formerSecrets", "reviewUrl", "unknownAfter", "keepFor", "retryFor"] as const

const readUrl = (given: string): string => {
  const url = URL.parse(given)
  const isPlain = url !== null && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname
  return isPlain && /^[\w/.~-]*$/.test(url.pathname)
    ? url.href.replace(/\/+$/, "")
    : Setting.refuse("invalid_review_url", "review_url")
}

const readOptions = (options: Options) => {
  const {
    formerSecrets,
    keepFor = "0 seconds",
    retryFor = "1 minute",
    reviewUrl,
    unknownAfter = "15 minutes"
  } = Setting.only(options, OPTION_NAMES)
  return {
    // An unset environment variable must not quietly give a ledger that keeps nothing.
    secrets: "secret" in options || formerSecrets ? readSecrets(options.secret, formerSecrets) : undefined,
    reviewUrl: reviewUrl === undefined ? undefined : readUrl(reviewUrl),
    unknownAfterSeconds: Math.max(1, Math.ceil(readMillis(Setting, unknownAfter, "unknown_after") / 1000)),
    keepSeconds: Math.ceil(readMillis(Setting, keepFor, "keep_for") / 1000),
    retryMillis: readMillis(Setting, retryFor, "retry_for")
  }
}

export const makeLedger = Effect.fnUntraced(function* (
  options: Options
): Effect.fn.Return<
  Ledger,
  ApprovalInvalidConfiguration | ApprovalStoreUnavailable,
  Database | KeyProvider | QuorumEvaluator | Scope.Scope
> {
  const settings = yield* Setting.run(() => readOptions(options))
  const store = yield* openStore(yield* Database, settings.secrets)
  const nonces = yield* NonceSource

  let running = 0
  const idle = Latch.makeUnsafe(true)
  yield* Effect.addFinalizer(() => idle.await)

  return {
    ...settings,
    store,
    policyOf: (yield* QuorumEvaluator).policyOf,
    lookUpKey: eagerLookupOf(yield* KeyProvider),
    newId: () => `request_${nonces.next()}`,
    inTurn: makeKeyedLock(),
    watcher: makeWatcher(store.eventCounts),
    holdOpen: () => {
      running++
      idle.closeUnsafe()
      return () => void (--running === 0 && idle.openUnsafe())
    }
  }
})
