/**
 * Approval requests: an agent proposes an action, different people approve it, and it runs at most once.
 *
 * The ledger stores no payload, and does not decide who may call `cancel` or `resolve`: the application does.
 *
 * @module
 */
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Action } from "../action/Action.ts"
import type { ApprovalStoreUnavailable, ApprovalTooLate, ApprovalWrongState } from "../core/ApprovalError.ts"
import type { Database } from "../database/Database.ts"
import type { KeyProvider } from "../keys/KeyProvider.ts"
import type { QuorumEvaluator } from "../quorum/QuorumEvaluator.ts"
import type { ApprovalRequest } from "./ApprovalRequest.ts"
import type { Status } from "./internal/counting.ts"
import type { HistoryEvent } from "./internal/Entry.ts"
import { make } from "./internal/ledger.ts"
import type { OpenOptions } from "./internal/opening.ts"
import type * as Types from "./internal/Service.ts"
import type { ListOptions, Page } from "./internal/sweeps.ts"
import type * as Vote from "./Vote.ts"

export { RequestState as State } from "../core/ApprovalError.ts"
export type {
  CancelOptions,
  ExecuteError,
  Handler,
  ListError,
  OpenError,
  ResolveOptions,
  StatusError,
  SubmitError
} from "./internal/Service.ts"
import type { RunOptions } from "../core/internal/running.ts"
export type { HistoryEvent, ListOptions, OpenOptions, Page, Status }

/** The service. Build it with {@link layer}. */
export class ApprovalLedger extends Context.Service<ApprovalLedger, Types.Service>()(
  "effect-approvals/ApprovalLedger"
) {}

/**
 * A ledger in the application's database. It only verifies, so public keys are enough.
 *
 * @example
 * ```ts
 * import { Config, Layer } from "effect"
 * import { ApprovalLedger, KeyProvider, QuorumEvaluator } from "effect-approvals"
 * import { SqliteDatabase } from "effect-approvals/sqlite"
 *
 * const allowedReviewerRoles = ["role:org.example/finance", "role:org.example/support"]
 * const Ledger = Layer.provide(ApprovalLedger.layer(), [
 *   KeyProvider.layerConfig(Config.Redacted("REVIEW_PUBLIC_KEY")),
 *   QuorumEvaluator.layer([{ actionClass: "refund", requiredCount: 2, allowedReviewerRoles }]),
 *   SqliteDatabase.layer({ path: "approvals.db" })
 * ])
 * ```
 */
export const layer = (): Layer.Layer<ApprovalLedger, never, KeyProvider | QuorumEvaluator | Database> =>
  Layer.fresh(Layer.effect(ApprovalLedger, make))

/**
 * Records a request, pinned to today's policy for the action's class.
 *
 * With a `key`, a retry gives the same request whatever its state. Without one, every call opens a new request.
 */
export const open = <A>(
  action: Action<A>,
  input: NoInfer<A>,
  options: OpenOptions
): Effect.Effect<ApprovalRequest, Types.OpenError, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.open(action, input, options))

/**
 * Verifies a vote and records it. Submitting it again changes nothing, unless a voided vote's key is back.
 *
 * An approval of a request that is denied, cancelled or expired fails with `ApprovalWrongState`; a denial succeeds.
 */
export const submit = (vote: Vote.Input): Effect.Effect<Status, Types.SubmitError, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.submit(vote))

/**
 * Runs an approved request's handler, in one caller only, after checking its input, policy and votes again.
 *
 * This is at most once. A crash, defect or interruption leaves the request `executing`, and it never runs again. A
 * typed failure leaves it `failed`. Pass `idempotencyKey` to the system that you call, so you can ask it what happened.
 * If the handler uses the ledger itself, map its errors, or they look like refusals of this request.
 *
 * @example
 * ```ts
 * import { Effect, Schema } from "effect"
 * import { Action, ApprovalLedger } from "effect-approvals"
 *
 * const Refund = Action.define("refund", Schema.Struct({ cents: Schema.Int }))
 * declare const pay: (cents: number, idempotencyKey: string) => Effect.Effect<void>
 *
 * const run = (id: string) =>
 *   ApprovalLedger.execute(Refund, { cents: 5000 }, id, ({ cents }, { idempotencyKey }) => pay(cents, idempotencyKey))
 * ```
 */
export const execute = <Input, A, E, R>(
  action: Action<Input>,
  input: NoInfer<Input>,
  id: string,
  handler: Types.Handler<Input, A, E, R>,
  options?: RunOptions
): Effect.Effect<A, E | Types.ExecuteError, R | ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.execute(action, input, id, handler, options))

/** Ends a request before its execution starts. One that has already ended unexecuted is left as it is. */
export const cancel = (
  id: string,
  options?: Types.CancelOptions
): Effect.Effect<Status, Types.StatusError | ApprovalTooLate, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.cancel(id, options))

/** Records what an operator found out: it settles `executing`, or corrects `failed`. It never runs anything. */
export const resolve = (
  id: string,
  options: Types.ResolveOptions
): Effect.Effect<Status, Types.StatusError | ApprovalWrongState, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.resolve(id, options))

/** Where a request stands. It looks up no key, so a removed key shows only after a new approval or an `execute`. */
export const status = (id: string): Effect.Effect<Status, Types.StatusError, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.status(id))

/** Waits until the request is no longer `pending`, which may mean denied or expired. It polls, twice a second at least. */
export const awaitDecision = (id: string): Effect.Effect<Status, Types.StatusError, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.awaitDecision(id))

/** The audit trail, oldest event first. */
export const history = (id: string): Effect.Effect<ReadonlyArray<HistoryEvent>, Types.StatusError, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.history(id))

/** A page of statuses. `{ state: "pending" }` is a reviewer's inbox, and `{ state: "executing" }` an operator's. */
export const list = (options?: ListOptions): Effect.Effect<Page, Types.ListError, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.list(options))

/**
 * Removes finished requests that are past their expiry, with their history, and gives their number.
 *
 * It keeps `executing` requests, and a tombstone for each `key`, so that a re-sent call cannot open it afresh.
 */
export const prune: Effect.Effect<number, ApprovalStoreUnavailable, ApprovalLedger> = ApprovalLedger.use(
  (ledger) => ledger.prune
)
