/** A gated tool: from an input to its request, and from the ledger's refusals to answers. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type { Action } from "../../action/Action.ts"
import { snapshotOf } from "../../action/internal/snapshotOf.ts"
import { ApprovalActionMismatch, type ApprovalInvalidArgument } from "../../core/ApprovalError.ts"
import { Argument } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import { expectHandler } from "../../core/internal/running.ts"
import { operation } from "../../core/internal/telemetry.ts"
import { readMillis } from "../../core/internal/time.ts"
import * as ApprovalLedger from "../../request/ApprovalLedger.ts"
import { resultCodec } from "../../request/internal/executing.ts"
import { Internals, type Ledger } from "../../request/internal/Ledger.ts"
import { readId } from "../../request/internal/makeService.ts"
import { open, type Opening } from "../../request/internal/opening.ts"
import { view } from "../../request/internal/steps.ts"
import { abandon, announce, type Call, needsAnnouncing, type Refusal, reportNow, settle } from "./calling.ts"
import { fromError, fromState, OUTAGES } from "./results.ts"
import { ApplicationError, fromApplication, makeRunner, RunnerKey } from "./Runner.ts"
import type { ToolResult } from "../ToolResult.ts"
import type { ApprovalTool, CallOptions, Options, Outage } from "./Tool.ts"

const isEffectOf = <A, E, R>(value: A | Effect.Effect<A, E, R>): value is Effect.Effect<A, E, R> =>
  Effect.isEffect(value)

/** The model is told of the ledger's refusals, and the application's own errors fail the call. */
const answer = <A, E, R>(
  effect: Effect.Effect<ToolResult<A>, Refusal | ApplicationError<E>, R>
): Effect.Effect<ToolResult<A>, E, R> =>
  Effect.catch(effect, (error) => {
    if (error instanceof ApplicationError) return Effect.fail(error.error)
    // The error's own message is for the developer.
    return Effect.as(
      Effect.logWarning(`A gated tool call did not run (${error.code}). ${error.message}`),
      fromError(error)
    )
  })

const opening = operation("ApprovalLedger.open")

export const makeTool = <Input, A, E, R, E1 = never, R1 = never, E2 = never, R2 = never>(
  action: Action<Input>,
  options: Options<Input, E1, R1, E2, R2, NoInfer<A>, NoInfer<E>>,
  handler: (input: Input, context: ApprovalLedger.RunContext) => Effect.Effect<A, E, R>
): ApprovalTool<Input, A, E, R, E1 | E2, R1 | R2> => {
  const checked = Argument.run(() => {
    expectHandler(handler)
    Argument.only(options, ["request", "onRequest", "wait", "idempotent", "didNothing", "result", "interruptible"])
    Argument.expect(Format.callback, options.request, "request")
    Argument.optional(Format.callback, options.onRequest, "on_request")
    Argument.optional(Format.callback, options.didNothing, "did_nothing")
    return readMillis(Argument, options.wait ?? "0 millis", "wait")
  })
  const { didNothing, idempotent, interruptible, onRequest, result } = { ...options }
  const runner = makeRunner<Input, A, E, R>(
    { action, results: resultCodec(result), idempotent: idempotent === true, didNothing, interruptible, checked },
    handler
  )

  const ask = Effect.fnUntraced(function* <E3>(
    given: Effect.Effect<Input, ApprovalInvalidArgument>,
    { continuesOpeningCall, onOpen, wait }: CallOptions,
    finish: (ledger: Ledger, call: Call<Input>) => Effect.Effect<ToolResult<A>, E3, R>
  ) {
    const usualWait = yield* checked
    const waitMillis = wait === undefined ? usualWait : yield* Argument.run(() => readMillis(Argument, wait, "wait"))
    const ledger = (yield* ApprovalLedger.ApprovalLedger)[Internals]
    if (!ledger.secrets && !onRequest) yield* Argument.run(() => Argument.refuse("invalid_options", "on_request"))
    const snapshot = yield* snapshotOf(action, yield* given)
    // Each callback gets a copy of its own, so that none can change what is approved or run.
    const copy = Effect.suspend(() => action.decode(snapshot.json))

    const asked = options.request(yield* copy)
    const proposal = isEffectOf(asked) ? yield* fromApplication(asked) : asked
    yield* Argument.run(() => Argument.expect(Format.identifier, proposal.key, "key"))

    const carryOn = Effect.fnUntraced(function* ({ isNew, record }: Opening) {
      if (isNew) onOpen?.()
      const { request } = record
      if (onRequest && needsAnnouncing(record) && request.actionDigest === snapshot.digest) {
        yield* announce(
          ledger,
          request.id,
          Effect.flatMap(copy, (shown) => fromApplication(onRequest(request, shown)))
        )
      }
      return yield* finish(ledger, { id: request.id, snapshot, waitMillis })
    })
    return yield* Effect.uninterruptibleMask((restore) =>
      Effect.flatMap(opening.traced(open(ledger, action, snapshot, proposal, "unanswered")), (opened) =>
        Effect.onInterrupt(restore(carryOn(opened)), () =>
          opened.isNew || continuesOpeningCall ? abandon(ledger, opened.record.request.id) : Effect.void
        )
      )
    )
  })

  // A framework has decoded an Effect Schema's input. With a Standard Schema, it may not have applied the defaults.
  const fromFramework = (input: Input) =>
    Effect.flatten(Argument.run(() => (action.isStandardSchema ? action.parse(input) : Effect.succeed(input))))

  const orFail = (ledger: Ledger, call: Call<Input>) => settle(ledger, runner, call)

  const orReport = (ledger: Ledger, call: Call<Input>): Effect.Effect<ToolResult<A>, Refusal, R> =>
    Effect.catchCause(orFail(ledger, call), (cause) => {
      const error = cause.reasons.find(Cause.isFailReason)?.error
      if (error !== undefined && !(error instanceof ApplicationError)) return Effect.fail(error)
      return Effect.logWarning("The handler of an approved action did not succeed.", { id: call.id }).pipe(
        Effect.andThen(reportNow(ledger, runner.results, call)),
        Effect.orElseSucceed(() => fromState("unknown", call.id))
      )
    })

  type Needs = R | R1 | R2 | ApprovalLedger.ApprovalLedger
  return {
    [RunnerKey]: runner,
    action,
    call: (input) => answer<A, E1 | E2, Needs>(ask(fromFramework(input), {}, orReport)),
    callWithArguments: (raw, callOptions = {}) =>
      answer<A, E1 | E2, Needs>(ask(action.parse(raw), callOptions, orReport)),
    handle: (input) => answer<A, E | E1 | E2, Needs>(ask(fromFramework(input), {}, orFail)),
    resume: (id, input) =>
      Effect.gen(function* () {
        yield* checked
        const ledger = (yield* ApprovalLedger.ApprovalLedger)[Internals]
        const snapshot = yield* snapshotOf(action, input)
        const { record } = yield* view(ledger, yield* readId(id))
        if (record.request.actionDigest !== snapshot.digest) return yield* new ApprovalActionMismatch()
        return yield* settle(ledger, runner, { id, snapshot, waitMillis: 0 })
      }).pipe(
        Effect.catchTag(OUTAGES, (outage) => Effect.fail(new ApplicationError(outage))),
        answer<A, E | Outage, R | ApprovalLedger.ApprovalLedger>
      )
  }
}
