/** Spans and counters that hold an operation's name and outcome code, and nothing else. */
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Metric from "effect/Metric"
import * as Tracer from "effect/Tracer"
import { runToEnd, type Steps } from "./running.ts"

export interface Coded {
  readonly code: string
}

export interface Operation {
  /**
   * Runs an operation on the caller's clock, and counts its outcome. It is for the in-memory path, where a span would
   * double the cost, and where an operation that finishes at once can skip Effect's run loop.
   */
  readonly counted: <A, E extends Coded>(run: (clock: Clock.Clock) => Effect.Effect<A, E>) => Effect.Effect<A, E>
  /** Counts the outcome and records a span. */
  readonly traced: <A, E extends Coded, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
  /** Like `traced`, for an operation with no spans inside. With no tracer installed, nobody could see its span. */
  readonly tracedLeaf: <A, E extends Coded>(effect: Effect.Effect<A, E>) => Effect.Effect<A, E>
  /** Like `traced`, for `runToEnd`: a claim and the application's handler behind it, whose errors are all `handler_failed`. */
  readonly tracedGate: <Pass, Refusal extends Coded, R, A, E, R2>(
    steps: Steps<Pass, Refusal, R, A, E, R2>
  ) => Effect.Effect<A, Refusal | E, R | R2>
}

const outcomeOf = <E>(exit: Exit.Exit<unknown, E>, codeOf: (error: E) => string): string => {
  if (Exit.isSuccess(exit)) return "ok"
  const failure = exit.cause.reasons.find(Cause.isFailReason)
  if (failure !== undefined) return codeOf(failure.error)
  return Cause.hasDies(exit.cause) ? "defect" : "interrupted"
}

const ownCode = (error: Coded): string => error.code

const defaultTracer = Context.get(Context.empty(), Tracer.Tracer)

export const operation = (name: string): Operation => {
  const counters = new Map<string, Metric.Counter<number>>()

  const count = (outcome: string, context: Context.Context<never>): void => {
    let counter = counters.get(outcome)
    if (counter === undefined) {
      counter = Metric.counter("effect_approvals_operations_total", {
        description: "Approval operations, by outcome code",
        incremental: true,
        attributes: { operation: name, outcome }
      })
      counters.set(outcome, counter)
    }
    counter.updateUnsafe(1, context)
  }

  const countedOnExit = <A, E extends Coded>(effect: Effect.Effect<A, E>, context: Context.Context<never>) =>
    Effect.onExitPrimitive(effect, (exit) => void count(outcomeOf(exit, ownCode), context))

  // `Effect.withSpan` would hand the tracer the whole result or error, which may hold a payload.
  const trace = <A, E, R>(effect: Effect.Effect<A, E, R>, codeOf: (error: E) => string): Effect.Effect<A, E, R> =>
    Effect.withFiber((fiber) =>
      Effect.flatMap(Effect.makeSpan(name), (span) =>
        Effect.onExitPrimitive(Effect.provideService(effect, Tracer.ParentSpan, span), (exit) => {
          const outcome = outcomeOf(exit, codeOf)
          count(outcome, fiber.context)
          span.attribute("approval.outcome", outcome)
          span.end(
            fiber.getRef(Clock.Clock).currentTimeNanosUnsafe(),
            outcome === "ok" ? Exit.void : Exit.fail(outcome)
          )
          return undefined
        })
      )
    )

  return {
    counted: <A, E extends Coded>(run: (clock: Clock.Clock) => Effect.Effect<A, E>) =>
      Effect.withFiber((fiber) => {
        const effect = run(fiber.getRef(Clock.Clock))
        if (!Exit.isExit(effect) || Exit.isFailure(effect)) return countedOnExit(effect, fiber.context)
        count("ok", fiber.context)
        return effect
      }),
    traced: (effect) => trace(effect, ownCode),
    tracedLeaf: (effect) =>
      Effect.withFiber((fiber) =>
        fiber.getRef(Tracer.Tracer) === defaultTracer ? countedOnExit(effect, fiber.context) : trace(effect, ownCode)
      ),
    tracedGate: (steps) =>
      Effect.suspend(() => {
        let code = "handler_failed"
        const claim = Effect.tapError(steps.claim, (refusal) => Effect.sync(() => (code = refusal.code)))
        return trace(runToEnd({ ...steps, claim }), () => code)
      })
  }
}
