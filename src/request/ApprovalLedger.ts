/**
 * Approval requests: an agent proposes an action, different people approve it, and it runs at most once.
 *
 * The ledger does not decide who may read, cancel, resolve, revoke or erase: the application does.
 *
 * @module
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Action } from "../action/Action.ts"
import type {
  ApprovalInvalidConfiguration,
  ApprovalStoreUnavailable,
  ApprovalTooLate,
  ApprovalWrongState
} from "../core/ApprovalError.ts"
import type { Database } from "../database/Database.ts"
import type { KeyProvider } from "../keys/KeyProvider.ts"
import type { QuorumEvaluator } from "../quorum/QuorumEvaluator.ts"
import type { ApprovalRequest } from "./ApprovalRequest.ts"
import { Details } from "./internal/Details.ts"
import type { ExecuteError, ExecuteOptions, RunContext } from "./internal/executing.ts"
import { makeLedger, type Options } from "./internal/makeLedger.ts"
import { makeService } from "./internal/makeService.ts"
import { type OpenError, OpenOptions } from "./internal/opening.ts"
import { ListOptions, Page, PageOptions } from "./internal/pages.ts"
import type { Who } from "./internal/people.ts"
import type * as Types from "./internal/Service.ts"
import { HistoryEvent, Status } from "./internal/Status.ts"
import type * as Vote from "./Vote.ts"

export { RequestState as State } from "../core/ApprovalError.ts"
export type {
  CancelOptions,
  Handler,
  InboxOptions,
  ListError,
  ResolveOptions,
  RevokeOptions,
  StatusError,
  SubmitError
} from "./internal/Service.ts"
export type { ExecuteError, ExecuteOptions, OpenError, Options, RunContext }
export { Details, HistoryEvent, ListOptions, OpenOptions, Page, PageOptions, Status }

/** The service. Build it with {@link layer}. */
export class ApprovalLedger extends Context.Service<ApprovalLedger, Types.Service>()(
  "effect-approvals/ApprovalLedger"
) {}

/**
 * A ledger in the application's database. It only verifies, so public keys are enough. With a `secret` it keeps
 * content; `Approvals.layer` builds such a one with its keys.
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
export const layer = (
  options: Options = {}
): Layer.Layer<
  ApprovalLedger,
  ApprovalInvalidConfiguration | ApprovalStoreUnavailable,
  KeyProvider | QuorumEvaluator | Database
> => Layer.fresh(Layer.effect(ApprovalLedger, Effect.map(makeLedger(options), makeService)))

/**
 * Records a request. It must satisfy today's policy for the action's class, and any that later takes that one's place.
 *
 * With a `key`, a retry gives the same request, or the one that has replaced it. Without one, every call opens a new one.
 */
export const open = <A>(
  action: Action<A>,
  input: NoInfer<A>,
  options: OpenOptions
): Effect.Effect<ApprovalRequest, OpenError, ApprovalLedger> =>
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
 * This is at most once. Interrupting the caller waits for the handler. Its error leaves the request `unknown`, unless
 * `didNothing` says otherwise. Pass `idempotencyKey` to the system that you call, so you can ask it what happened.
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
  options?: ExecuteOptions<NoInfer<A>, NoInfer<E>>
): Effect.Effect<A, E | ExecuteError, R | ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.execute(action, input, id, handler, options))

/** Ends a request, or its replacement, before its execution starts. One that has already ended unexecuted is left as it is. */
export const cancel = (
  id: string,
  options?: Types.CancelOptions
): Effect.Effect<Status, Types.StatusError | ApprovalTooLate, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.cancel(id, options))

/** Records what an operator found out: it settles `unknown` or `executing`, or corrects `failed`. It never runs anything. */
export const resolve = (
  id: string,
  options: Types.ResolveOptions
): Effect.Effect<Status, Types.StatusError | ApprovalWrongState, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.resolve(id, options))

/** Where a request stands, by today's keys, revocations and policies. */
export const status = (id: string): Effect.Effect<Status, Types.StatusError, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.status(id))

/** Waits until the request is no longer `pending`, which may mean denied or expired. It outlasts an outage. */
export const awaitDecision = (id: string): Effect.Effect<Status, Types.StatusError, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.awaitDecision(id))

/** The audit trail, oldest event first. */
export const history = (id: string): Effect.Effect<ReadonlyArray<HistoryEvent>, Types.StatusError, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.history(id))

/** A page of statuses. It is oldest first. `{ state: "unknown" }` is what an operator must look into. */
export const list = (options?: ListOptions): Effect.Effect<Page, Types.ListError, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.list(options))

/** The request with its content. `Redacted` values are in the clear here, so show people `Review.get` instead. */
export const details = (id: string): Effect.Effect<Details, Types.StatusError, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.details(id))

/** A page of the requests that this person can help to approve now. What expires first comes first. */
export const inbox = (options: Types.InboxOptions): Effect.Effect<Page, Types.ListError, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.inbox(options))

/** Voids a person's approvals of open requests for good, and refuses new ones until they are reinstated. They may still deny. */
export const revoke = (
  person: Who,
  options: Types.RevokeOptions
): Effect.Effect<void, Types.ListError, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.revoke(person, options))

/** Lets a revoked person approve again. Their earlier approvals stay void. */
export const reinstate = (
  person: Who,
  options: Types.RevokeOptions
): Effect.Effect<void, Types.ListError, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.reinstate(person, options))

/** Deletes the content of a finished request, and of those that it replaced by edits. Its state, events and key stay. */
export const erase = (
  id: string,
  options?: Types.CancelOptions
): Effect.Effect<Status, Types.StatusError | ApprovalWrongState, ApprovalLedger> =>
  ApprovalLedger.use((ledger) => ledger.erase(id, options))

/**
 * Removes finished requests that are past their expiry, with their history, and gives their number.
 *
 * A key goes whole, and leaves its final state, so that a re-sent call cannot open it afresh. It spares unknown
 * outcomes, what is newer than `keepFor`, and events that a worker has yet to deliver.
 */
export const prune: Effect.Effect<number, ApprovalStoreUnavailable, ApprovalLedger> = ApprovalLedger.use(
  (ledger) => ledger.prune
)
