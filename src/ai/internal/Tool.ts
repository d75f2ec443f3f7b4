/** The types of a gated tool. */
import type * as Effect from "effect/Effect"
import type { Action } from "../../action/Action.ts"
import type { TimeSpan } from "../../core/internal/time.ts"
import type * as ApprovalLedger from "../../request/ApprovalLedger.ts"
import type { ApprovalRequest } from "../../request/ApprovalRequest.ts"
import type { ToolResult } from "../ToolResult.ts"
import type { OUTAGES } from "./results.ts"
import type { Runner, RunnerKey } from "./Runner.ts"

/** Who asks, and under which key. */
export interface Proposal extends ApprovalLedger.OpenOptions {
  /**
   * Your name for this one action, such as `refund/A-1009`. Calls with the same key share one request and one run.
   *
   * Never use the provider's tool-call id: it is optional, repeats across conversations, and changes on a retry.
   */
  readonly key: string
}

export interface Options<Input, E, R, E2, R2, A = unknown, HandlerError = never> extends ApprovalLedger.ExecuteOptions<
  A,
  HandlerError
> {
  /** Give an Effect to read the conversation or the user from a service. */
  readonly request: (input: Input) => Proposal | Effect.Effect<Proposal, E, R>
  /**
   * Called for a new request. A ledger without a secret needs it: keep the input, and tell the reviewers.
   *
   * If it fails, so does the tool call. Until it has once succeeded, a repeated call runs it again, in any process.
   */
  readonly onRequest?: ((request: ApprovalRequest, input: Input) => Effect.Effect<unknown, E2, R2>) | undefined
  /** How long a call waits for the decision, and then for the result. By default it does not wait. */
  readonly wait?: TimeSpan | undefined
  /** Whether the handler acts at most once for each `idempotencyKey`. A worker then repeats a run whose outcome is unknown. */
  readonly idempotent?: boolean | undefined
}

/** The database or the keys are not working. */
export type Outage = Extract<ApprovalLedger.ExecuteError, { readonly _tag: (typeof OUTAGES)[number] }>

/** A tool of any input and result, whose handler needs `R`. */
export interface Runnable<R = never> {
  readonly [RunnerKey]: Runner<unknown, unknown, unknown, R>
}

/** For adapters. */
export interface CallOptions {
  /** In place of the tool's own `wait`. */
  readonly wait?: TimeSpan | undefined
  /** Called if this call is the one that opens the request. */
  readonly onOpen?: (() => void) | undefined
  /** Whether this is a later round of the call that opened the request, so that interrupting it cancels that too. */
  readonly continuesOpeningCall?: boolean | undefined
}

/** A tool of any input, whose handler and callbacks need `R`. */
export interface Callable<R = never, A = unknown, HandlerR = unknown> extends Runnable<HandlerR> {
  readonly action: Action<unknown>
  /** Like `call`, for a model's raw JSON arguments. It reads them with the schema first. */
  readonly callWithArguments: (
    raw: unknown,
    options?: CallOptions
  ) => Effect.Effect<ToolResult<A>, unknown, R | ApprovalLedger.ApprovalLedger>
}

export interface ApprovalTool<Input, A, E, R, CallE, CallR> extends Runnable<R> {
  readonly action: Action<Input>
  /**
   * Opens or finds the request, runs the action if that is approved, and gives what to tell the model.
   *
   * If the handler fails, that is logged, and the answer says whether the action may have happened. A call that opens
   * a request and is interrupted before it answers cancels that request.
   */
  readonly call: (input: Input) => Effect.Effect<ToolResult<A>, CallE, R | CallR | ApprovalLedger.ApprovalLedger>
  /** Like `call`, for a model's raw JSON arguments. It reads them with the schema first. */
  readonly callWithArguments: (
    raw: unknown,
    options?: CallOptions
  ) => Effect.Effect<ToolResult<A>, CallE, R | CallR | ApprovalLedger.ApprovalLedger>
  /** Like `call`, but fails with the handler's error. Do not pass that to a model as a failure: the action may have happened. */
  readonly handle: (input: Input) => Effect.Effect<ToolResult<A>, E | CallE, R | CallR | ApprovalLedger.ApprovalLedger>
  /**
   * Without a worker: runs a request that was approved after its call had answered `pending`, in any process.
   *
   * Its caller is a job and not a model, so an outage is a failure, which is safe to retry.
   */
  readonly resume: (
    requestId: string,
    input: Input
  ) => Effect.Effect<ToolResult<A>, E | Outage, R | ApprovalLedger.ApprovalLedger>
}
