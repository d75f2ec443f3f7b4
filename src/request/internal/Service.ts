/** The ledger's operations as types, each with just the failures that it can have. */
import type * as Effect from "effect/Effect"
import type { Action } from "../../action/Action.ts"
import type * as Failure from "../../core/ApprovalError.ts"
import type { LookupError } from "../../keys/KeyProvider.ts"
import type { ApprovalRequest } from "../ApprovalRequest.ts"
import type * as Vote from "../Vote.ts"
import type { Announce } from "./announcing.ts"
import type { Status } from "./counting.ts"
import type { AddError, FindError } from "./entries.ts"
import type { HistoryEvent } from "./Entry.ts"
import type { OpenOptions } from "./opening.ts"
import type { ListOptions, Page } from "./sweeps.ts"
import type { Outcome, StartRefusal, VoteRefusal } from "./transitions.ts"
import type { KeyOutage } from "./withKeys.ts"
import type { RunOptions, Work } from "../../core/internal/running.ts"

export type OpenError = Failure.ApprovalInvalidArgument | AddError
export type StatusError = Failure.ApprovalInvalidArgument | FindError
export type ListError = Failure.ApprovalInvalidArgument | Failure.ApprovalStoreUnavailable
export type ExecuteError = StatusError | KeyOutage | StartRefusal
export type SubmitError =
  | Failure.ApprovalMalformed
  | LookupError
  | Failure.ApprovalInvalidSignature
  | Failure.ApprovalKeyRoleNotAllowed
  | FindError
  | VoteRefusal

export type Handler<Input, A, E, R> = (input: Input, context: { readonly idempotencyKey: string }) => Work<A, E, R>

export interface CancelOptions {
  /** The pseudonym of whoever cancels, for the history. */
  readonly by?: string | undefined
}

export interface ResolveOptions {
  readonly outcome: Outcome
  /** The operator's pseudonym, for the history. */
  readonly by: string
}

export interface Service {
  readonly open: <A>(
    action: Action<A>,
    input: NoInfer<A>,
    options: OpenOptions
  ) => Effect.Effect<ApprovalRequest, OpenError>
  /** For gated tools: like `open`, and says whether the request is pending and has never been announced. */
  readonly propose: <A>(
    action: Action<A>,
    input: NoInfer<A>,
    options: OpenOptions
  ) => Effect.Effect<{ readonly request: ApprovalRequest; readonly needsAnnouncing: boolean }, OpenError>
  /** For gated tools: runs `notify` if the request still needs announcing, and records that it succeeded. */
  readonly announce: Announce
  readonly submit: (vote: Vote.Input) => Effect.Effect<Status, SubmitError>
  readonly execute: <Input, A, E, R>(
    action: Action<Input>,
    input: NoInfer<Input>,
    id: string,
    handler: Handler<Input, A, E, R>,
    options?: RunOptions
  ) => Effect.Effect<A, E | ExecuteError, R>
  readonly cancel: (id: string, options?: CancelOptions) => Effect.Effect<Status, StatusError | Failure.ApprovalTooLate>
  readonly resolve: (
    id: string,
    options: ResolveOptions
  ) => Effect.Effect<Status, StatusError | Failure.ApprovalWrongState>
  readonly status: (id: string) => Effect.Effect<Status, StatusError>
  readonly awaitDecision: (id: string) => Effect.Effect<Status, StatusError>
  readonly history: (id: string) => Effect.Effect<ReadonlyArray<HistoryEvent>, StatusError>
  readonly list: (options?: ListOptions) => Effect.Effect<Page, ListError>
  readonly prune: Effect.Effect<number, Failure.ApprovalStoreUnavailable>
}
