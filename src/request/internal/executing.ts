/** Starts a request, runs its handler, and records what became of it. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import * as Action from "../../action/Action.ts"
import {
  ApprovalActionMismatch,
  type ApprovalInvalidArgument,
  type ApprovalNotAllowed
} from "../../core/ApprovalError.ts"
import { randomHex } from "../../core/internal/crypto.ts"
import type { RunOptions } from "../../core/internal/running.ts"
import { operation } from "../../core/internal/telemetry.ts"
import type { KeyOutage } from "../../keys/internal/lookup.ts"
import { readContent, withEverySignature, withKeysAtHand } from "./facts.ts"
import type { Ledger } from "./Ledger.ts"
import { classOf } from "./opening.ts"
import { notAllowed } from "./rules/notAllowed.ts"
import * as Rules from "./rules/running.ts"
import { hasEvent } from "./rules/state.ts"
import { idempotencyKeyOf } from "./Status.ts"
import { change, type Seen, throughOutage } from "./steps.ts"
import type { FindError, Loaded } from "./store/loading.ts"

/** What a handler gets beside its input. */
export interface RunContext {
  /** Pass it to the system that you call, so that you can ask it what happened. */
  readonly idempotencyKey: string
  readonly requestId: string
  readonly tenant?: string
  /** The `context` that the request was opened with. Reviewers were shown only its summary. */
  readonly context?: Readonly<Record<string, Schema.Json>>
}

export interface ExecuteOptions<A, E> extends RunOptions {
  /** Whether an error proves that nothing happened, as a declined card does. Otherwise the outcome is `unknown`. */
  readonly didNothing?: ((error: E) => boolean) | undefined
  /** For storing a result that is not plain JSON. */
  readonly result?: Schema.Codec<A, unknown> | undefined
}

export type ExecuteError = ApprovalInvalidArgument | FindError | KeyOutage | Rules.StartRefusal

/** A result is stored under the same rule as an input. Without a schema it must be plain JSON, which reads back as it was. */
export const resultCodec = <A>(
  schema: Schema.Codec<A, unknown> = Schema.declare((_: unknown): _ is A => true)
): Action.Action<A> => Action.define("result", schema)

export interface Execution<Input, A, E, R> extends Omit<ExecuteOptions<A, E>, "result"> {
  readonly id: string
  readonly action: Action.Action<Input>
  readonly snapshot: Action.Snapshot<Input>
  readonly handler: (input: Input, context: RunContext) => Effect.Effect<A, E, R>
  readonly results: Action.Action<unknown>
  readonly isRepeat?: boolean
  /** With its notes. */
  readonly loaded?: Loaded
}

/** Decodes the sealed input by today's schema, which must give the approved digest again. It needs the payloads loaded. */
export const storedInput = Effect.fnUntraced(function* <Input>(
  action: Action.Action<Input>,
  { record, stream }: Seen
): Effect.fn.Return<Action.Snapshot<Input>, ApprovalActionMismatch | ApprovalNotAllowed | FindError> {
  const payload = yield* readContent(() => stream.contentOf(record.opened).payload)
  if (payload === undefined) return yield* notAllowed("NoContent")
  const snapshot = yield* Effect.option(Effect.flatMap(action.decode(JSON.parse(payload.text)), action.snapshot))
  const isApproved = snapshot._tag === "Some" && snapshot.value.digest === record.request.actionDigest
  return isApproved ? snapshot.value : yield* new ApprovalActionMismatch()
})

/** A defect or an interruption says nothing about whether the action happened, and nor does a predicate that throws. */
const outcomeOf = <E>(exit: Exit.Exit<unknown, E>, didNothing: ((error: E) => boolean) | undefined): Rules.Outcome => {
  if (Exit.isSuccess(exit)) return "succeeded"
  const isCertain = (reason: Cause.Reason<E>): boolean =>
    Cause.isFailReason(reason) && Result.getOrUndefined(Result.try(() => didNothing?.(reason.error))) === true
  return exit.cause.reasons.length > 0 && exit.cause.reasons.every(isCertain) ? "failed" : "unknown"
}

const executing = operation("ApprovalLedger.execute")
const recording = operation("ApprovalLedger.recordOutcome")

export const execute = <Input, A, E, R>(
  ledger: Ledger,
  prepare: Effect.Effect<Execution<Input, A, E, R>, ExecuteError>,
  interruptible: boolean | undefined
): Effect.Effect<A, E | ExecuteError, R> => {
  const start = Effect.fnUntraced(function* (execution: Execution<Input, A, E, R>) {
    const { action, id, isRepeat = false, snapshot } = execution
    const run = {
      runId: randomHex(),
      actionDigest: snapshot.digest,
      actionClass: yield* classOf(action, snapshot),
      isRepeat
    }
    // Only once this read has worked is a write in doubt, so an outage before it fails at once.
    const loaded = execution.loaded ?? (yield* ledger.store.load.byId(id, "notes"))
    const stored = loaded.stream.requests.find(({ request }) => request.id === id)
    const context = stored && (yield* readContent(() => loaded.stream.contentOf(stored.opened).note?.context))
    const seen = yield* throughOutage(ledger.retryMillis, (isRetry) =>
      change(
        ledger,
        id,
        { gather: withEverySignature, depth: "notes", loaded: isRetry ? undefined : loaded },
        (before, facts) => Rules.start(before, run, facts)
      )
    )
    return { ...execution, seen, runId: run.runId, context }
  })
  type Started = Effect.Success<ReturnType<typeof start>>

  const keepResult = ({ id, results }: Started, result: A) =>
    Effect.match(results.snapshot(result), {
      onSuccess: ({ redacted, text }) => ({ text, redacted }),
      onFailure: ({ code }) => ({ id, code })
    })

  // The action has happened by now, so the caller must get its result even if this fails.
  const record = Effect.fnUntraced(function* (started: Started, exit: Exit.Exit<A, E>) {
    const { didNothing, id, runId, seen } = started
    const outcome = outcomeOf(exit, didNothing)
    const kept =
      ledger.secrets && Exit.isSuccess(exit) && exit.value !== undefined
        ? yield* keepResult(started, exit.value)
        : undefined
    if (kept && "code" in kept)
      yield* Effect.logWarning("A result was not stored. Give plain JSON, or a result Schema.", kept)
    let payload = kept && "text" in kept ? kept : undefined
    yield* throughOutage(ledger.retryMillis, (isRetry) =>
      change(
        ledger,
        id,
        {
          gather: withKeysAtHand,
          loaded: isRetry ? undefined : seen,
          contentOf: ({ event }) => (event.event.endsWith("succeeded") ? { payload } : {})
        },
        (before, facts) => {
          if (hasEvent(before.record, "erased")) payload = undefined
          return Rules.finish(before, runId, outcome, facts)
        }
      )
    ).pipe(
      recording.traced,
      Effect.catch(({ code }) =>
        Effect.logWarning("The outcome of an approved action was not recorded. Resolve it.", { id, outcome, code })
      )
    )
  })

  return Effect.acquireUseRelease(
    Effect.sync(ledger.holdOpen),
    () =>
      executing.tracedGate({
        claim: Effect.flatMap(prepare, start),
        run: ({ context, handler, seen, snapshot }) => {
          const { id: requestId, tenant } = seen.record.request
          return handler(snapshot.input, {
            idempotencyKey: idempotencyKeyOf(seen.stream.key),
            requestId,
            ...(tenant && { tenant }),
            ...(context && { context: JSON.parse(context) })
          })
        },
        record,
        interruptible
      }),
    (release) => Effect.sync(release)
  )
}
