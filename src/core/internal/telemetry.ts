/** Spans and counters that hold an operation's name and outcome code, and nothing else. */
import * as Cause from "effect/Cause"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Metric from "effect/Metric"

export interface Coded {
  readonly code: string
}

export interface Operation {
  /** Counts the outcome. Cheap enough for the in-memory path, where a span would double the cost. */
  readonly counted: <A, E extends Coded, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
  /** Counts the outcome and records a span. */
  readonly traced: <A, E extends Coded, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
  /** Like `traced`, for a gate and the application's handler behind it, whose errors are all `handler_failed`. */
  readonly tracedGate: <Pass, Refusal extends Coded, R, A, E, R2>(
    gate: Effect.Effect<Pass, Refusal, R>,
    handler: (pass: Pass) => Effect.Effect<A, E, R2>
  ) => Effect.Effect<A, Refusal | E, R | R2>
}

const outcomeOf = <E>(exit: Exit.Exit<unknown, E>, codeOf: (error: E) => string): string => {
  if (Exit.isSuccess(exit)) return "ok"
  const failure = exit.cause.reasons.find(Cause.isFailReason)
  if (failure !== undefined) return codeOf(failure.error)
  return Cause.hasDies(exit.cause) ? "defect" : "interrupted"
}

const ownCode = (error: Coded): string => error.code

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

  // `Effect.withSpan` would hand the tracer the whole result or error, which may hold a payload.
  const trace = <A, E, R>(effect: Effect.Effect<A, E, R>, codeOf: (error: E) => string): Effect.Effect<A, E, R> =>
    Effect.acquireUseRelease(
      Effect.makeSpan(name),
      (span) => Effect.withParentSpan(effect, span, { captureStackTrace: false }),
      (span, exit) =>
        Effect.withFiber((fiber) =>
          Effect.clockWith((clock) => {
            const outcome = outcomeOf(exit, codeOf)
            count(outcome, fiber.context)
            span.attribute("approval.outcome", outcome)
            span.end(clock.currentTimeNanosUnsafe(), outcome === "ok" ? Exit.void : Exit.fail(outcome))
            return Effect.void
          })
        )
    )

  return {
    counted: (effect) =>
      Effect.withFiber((fiber) =>
        Effect.onExitPrimitive(effect, (exit) => void count(outcomeOf(exit, ownCode), fiber.context))
      ),
    traced: (effect) => trace(effect, ownCode),
    tracedGate: (gate, handler) =>
      Effect.suspend(() => {
        let code = "handler_failed"
        const noted = Effect.tapError(gate, (refusal) => Effect.sync(() => (code = refusal.code)))
        return trace(Effect.flatMap(noted, handler), () => code)
      })
  }
}
