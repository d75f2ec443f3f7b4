/** The ledger's operations as types, each with just the failures that it can have. */
import type * as Effect from "effect/Effect"
import type { Action } from "../../action/Action.ts"
import type * as Failure from "../../core/ApprovalError.ts"
import type { Work } from "../../core/internal/running.ts"
import type { ApprovalRequest } from "../ApprovalRequest.ts"
import type * as Vote from "../Vote.ts"
import type { Details } from "./Details.ts"
import type { ExecuteError, ExecuteOptions, RunContext } from "./executing.ts"
import type { Internals, Ledger } from "./Ledger.ts"
import type { OpenError, OpenOptions } from "./opening.ts"
import type { ListOptions, Page, PageOptions } from "./pages.ts"
import type { Who } from "./people.ts"
import type { VoteRefusal } from "./rules/voting.ts"
import type { HistoryEvent, Status } from "./Status.ts"
import type { FindError } from "./store/loading.ts"
import type { VerifyError } from "./voting.ts"

export type StatusError = Failure.ApprovalInvalidArgument | FindError
export type ListError = Failure.ApprovalInvalidArgument | Failure.ApprovalStoreUnavailable
export type SubmitError =
  | Failure.ApprovalMalformed
  | Failure.ApprovalInvalidArgument
  | VerifyError
  | FindError
  | VoteRefusal

export type Handler<Input, A, E, R> = (input: Input, context: RunContext) => Work<A, E, R>

export interface CancelOptions {
  /** Whoever does this, for the history. */
  readonly by?: Who | undefined
}

export interface ResolveOptions {
  readonly outcome: "succeeded" | "failed"
  /** The operator, for the history. */
  readonly by: Who
}

export interface RevokeOptions {
  readonly by: Who
  /** Without it, this holds in every tenant. */
  readonly tenant?: string | undefined
}

export interface InboxOptions extends PageOptions {
  readonly reviewer: Who
  readonly roles: ReadonlyArray<string>
  /** Without it, the inbox holds only requests that have no tenant. */
  readonly tenant?: string | undefined
}

export interface Service {
  readonly [Internals]: Ledger
  readonly open: <A>(
    action: Action<A>,
    input: NoInfer<A>,
    options: OpenOptions
  ) => Effect.Effect<ApprovalRequest, OpenError>
  readonly submit: (vote: Vote.Input) => Effect.Effect<Status, SubmitError>
  readonly execute: <Input, A, E, R>(
    action: Action<Input>,
    input: NoInfer<Input>,
    id: string,
    handler: Handler<Input, A, E, R>,
    options?: ExecuteOptions<NoInfer<A>, NoInfer<E>>
  ) => Effect.Effect<A, E | ExecuteError, R>
  readonly cancel: (id: string, options?: CancelOptions) => Effect.Effect<Status, StatusError | Failure.ApprovalTooLate>
  readonly resolve: (
    id: string,
    options: ResolveOptions
  ) => Effect.Effect<Status, StatusError | Failure.ApprovalWrongState>
  readonly erase: (
    id: string,
    options?: CancelOptions
  ) => Effect.Effect<Status, StatusError | Failure.ApprovalWrongState>
  readonly revoke: (person: Who, options: RevokeOptions) => Effect.Effect<void, ListError>
  readonly reinstate: (person: Who, options: RevokeOptions) => Effect.Effect<void, ListError>
  readonly status: (id: string) => Effect.Effect<Status, StatusError>
  readonly details: (id: string) => Effect.Effect<Details, StatusError>
  readonly awaitDecision: (id: string) => Effect.Effect<Status, StatusError>
  readonly history: (id: string) => Effect.Effect<ReadonlyArray<HistoryEvent>, StatusError>
  readonly list: (options?: ListOptions) => Effect.Effect<Page, ListError>
  readonly inbox: (options: InboxOptions) => Effect.Effect<Page, ListError>
  readonly prune: Effect.Effect<number, Failure.ApprovalStoreUnavailable>
}
