import type { Lookup } from "../../keys/internal/lookup.ts"
import type { KeyedLock } from "../../core/internal/keyedLock.ts"
import type { Facts } from "./rules/Facts.ts"
import type { Secrets } from "./secrets.ts"
import type { Store } from "./store/Store.ts"
import type { Watcher } from "./watching.ts"

/** What the ledger's operations work with. `Review`, the tools, the worker and evidence are given the same. */
export interface Ledger extends Pick<Facts, "policyOf" | "unknownAfterSeconds"> {
  readonly store: Store
  /** Without them, the ledger keeps no content. */
  readonly secrets: Secrets | undefined
  readonly lookUpKey: Lookup
  readonly newId: () => string
  readonly reviewUrl: string | undefined
  readonly keepSeconds: number
  /** How long a start or an outcome is retried through an outage. */
  readonly retryMillis: number
  /** Steps on one request take turns within this process, which saves them losing to each other. */
  readonly inTurn: KeyedLock
  readonly watcher: Watcher
  /** Keeps the Layer, and so its database, open until a run has been recorded. */
  readonly holdOpen: () => () => void
}

/** The key under which the public service holds its `Ledger`. */
export const Internals: unique symbol = Symbol("effect-approvals/ApprovalLedger/internals")
