/**
 * Puts an approval request in front of an agent's tool.
 *
 * It never reads the conversation's history, which `needsApproval` trusts and a client can forge or send twice.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import type { Action } from "../action/Action.ts"
import { Argument } from "../core/internal/Check.ts"
import * as Format from "../core/internal/Format.ts"
import { snapshotOf } from "../action/internal/snapshotOf.ts"
import { readMillis, type TimeSpan } from "../core/internal/time.ts"
import * as ApprovalLedger from "../request/ApprovalLedger.ts"
import type { ApprovalRequest } from "../request/ApprovalRequest.ts"
import { fromState, refused } from "./internal/results.ts"
import type * as ToolResult from "./ToolResult.ts"
import { expectHandler, perform } from "../core/internal/running.ts"

/** Who asks, and under which key. */
export interface Proposal extends ApprovalLedger.OpenOptions {
  /**
   * Your name for this one action, such as `refund/A-1009`. Calls with the same key share one request and one run.
   *
   * Never use the provider's tool-call id: it is optional, repeats across conversations, and changes on a retry.
   */
  readonly key: string
}

export interface Options<Input, E, R, E2, R2> {
  /** Give an Effect to read the conversation or the user from a service. */
  readonly request: (input: Input) => Proposal | Effect.Effect<Proposal, E, R>
  /**
   * Called for a new request. Keep the input, since the ledger does not, and tell the reviewers.
   *
   * If it fails, so does the tool call. Until it has once succeeded, a repeated call runs it again, in any process.
   */
  readonly onRequest: (request: ApprovalRequest, input: Input) => Effect.Effect<unknown, E2, R2>
  /** How long a call waits for the decision before it answers `pending`. By default it does not wait. */
  readonly wait?: TimeSpan | undefined
}

const OUTAGES = ["ApprovalStoreUnavailable", "ApprovalKeyProviderUnavailable", "ApprovalInvalidConfiguration"] as const

/** The database or the keys are not working. */
export type Outage = Extract<ApprovalLedger.ExecuteError, { readonly _tag: (typeof OUTAGES)[number] }>

export interface ApprovalTool<Input, A, E, R, CallE, CallR> {
  /** The tool's handler. It opens or finds the request, and runs the action if that is approved. */
  readonly handle: (
    input: Input
  ) => Effect.Effect<ToolResult.ToolResult<A>, E | CallE, R | CallR | ApprovalLedger.ApprovalLedger>
  /**
   * Runs a request that was approved after its call had answered `pending`, in any process.
   *
   * Its caller is a job and not a model, so an outage is a failure, which is safe to retry.
   */
  readonly resume: (
    requestId: string,
    input: Input
  ) => Effect.Effect<ToolResult.ToolResult<A>, E | Outage, R | ApprovalLedger.ApprovalLedger>
}

/** Keeps the application's errors apart from the ledger's, even when it uses the ledger itself. */
const own = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, { readonly own: E }, R> =>
  Effect.mapError(effect, (error) => ({ own: error }))

const isEffectOf = <A, E, R>(value: A | Effect.Effect<A, E, R>): value is Effect.Effect<A, E, R> =>
  Effect.isEffect(value)

type Refusal = ApprovalLedger.OpenError | ApprovalLedger.ExecuteError

/** The model is told of the ledger's refusals, and the application's own errors fail the call. */
const answer = <A, E, R>(
  effect: Effect.Effect<ToolResult.ToolResult<A>, Refusal | { readonly own: E }, R>
): Effect.Effect<ToolResult.ToolResult<A>, E, R> =>
  Effect.catch(effect, (error) => {
    if ("own" in error) return Effect.fail(error.own)
    // The error's own message is for the developer.
    return Effect.as(
      Effect.logWarning(`A gated tool call was refused (${error.code}). ${error.message}`),
      refused(error.code)
    )
  })

/**
 * Wraps a handler so that it runs once, on the approved input only.
 *
 * @example
 * ```ts
 * import { Effect, Schema } from "effect"
 * import { Action, ApprovalLedger } from "effect-approvals"
 * import { ApprovalTool, ToolResult } from "effect-approvals/ai"
 * import { Tool, Toolkit } from "effect/ai"
 *
 * declare const requester: string
 * const parameters = Schema.Struct({ order: Schema.String, cents: Schema.Int })
 *
 * const refund = ApprovalTool.make(
 *   Action.define("refund", parameters),
 *   {
 *     request: ({ order }) => ({ key: `refund/${order}`, requester, expiresIn: "3 days" }),
 *     onRequest: (request) => Effect.log("Please review", request.id)
 *   },
 *   ({ cents }) => Effect.succeed(`refunded ${cents}`)
 * )
 *
 * const success = ToolResult.schema(Schema.String)
 * const kit = Toolkit.make(Tool.make("refund", { parameters, success, dependencies: [ApprovalLedger.ApprovalLedger] }))
 * const Handlers = kit.toLayer({ refund: refund.handle })
 * ```
 */
export const make = <Input, A, E, R, E1 = never, R1 = never, E2 = never, R2 = never>(
  action: Action<Input>,
  options: Options<Input, E1, R1, E2, R2>,
  handler: ApprovalLedger.Handler<Input, A, E, R>
): ApprovalTool<Input, A, E, R, E1 | E2, R1 | R2> => {
  const run = (requestId: string, input: Input) =>
    Argument.run(() => expectHandler(handler)).pipe(
      Effect.andThen(
        ApprovalLedger.execute(action, input, requestId, (approved, context) =>
          Effect.map(own(perform<A, E, R>(() => handler(approved, context))), (result) => ({ result }))
        )
      ),
      Effect.map(({ result }): ToolResult.ToolResult<A> => ({ status: "executed", requestId, result })),
      Effect.catchTag("ApprovalWrongState", ({ state }) => Effect.succeed(fromState(state, requestId)))
    )

  const handle = Effect.fnUntraced(function* (given: Input) {
    const waitMillis = yield* Argument.run(() => {
      for (const callback of [options.request, options.onRequest, handler]) Argument.expect(Format.callback, callback)
      return readMillis(Argument, options.wait ?? "0 millis", "wait")
    })
    const { input } = yield* snapshotOf(action, given)
    const copy = Effect.map(snapshotOf(action, input), (snapshot) => snapshot.input)

    const asked = options.request(yield* copy)
    const proposal = isEffectOf(asked) ? yield* own(asked) : asked
    yield* Argument.run(() => Argument.expect(Format.identifier, proposal.key, "key"))

    const ledger = yield* ApprovalLedger.ApprovalLedger
    const { needsAnnouncing, request } = yield* ledger.propose(action, input, proposal)
    if (needsAnnouncing)
      yield* ledger.announce(
        request.id,
        Effect.flatMap(copy, (shown) => own(options.onRequest(request, shown)))
      )
    if (waitMillis > 0) yield* Effect.timeoutOption(ledger.awaitDecision(request.id), waitMillis)
    return yield* run(request.id, input)
  })

  return {
    handle: (input) => answer<A, E | E1 | E2, R | R1 | R2 | ApprovalLedger.ApprovalLedger>(handle(input)),
    resume: (requestId, input) =>
      answer<A, E | Outage, R | ApprovalLedger.ApprovalLedger>(
        Effect.catchTag(run(requestId, input), OUTAGES, (outage) => own(Effect.fail(outage)))
      )
  }
}
