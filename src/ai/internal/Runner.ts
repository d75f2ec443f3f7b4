/** A tool's handler, bound to the ledger's way of running it. The worker needs only this much of a tool. */
import * as Effect from "effect/Effect"
import type * as Action from "../../action/Action.ts"
import { type ApprovalInvalidArgument, ApprovalInvalidConfiguration } from "../../core/ApprovalError.ts"
import { Setting } from "../../core/internal/Check.ts"
import { perform } from "../../core/internal/running.ts"
import { checkActions, expectSecret } from "../../request/internal/checkActions.ts"
import { execute, type ExecuteError, type Execution, type RunContext } from "../../request/internal/executing.ts"
import type { Ledger } from "../../request/internal/Ledger.ts"

/** Keeps the application's errors apart from the ledger's, even when its code uses the ledger itself. */
export class ApplicationError<E> {
  readonly _tag = "ApplicationError"
  readonly error: E

  constructor(error: E) {
    this.error = error
  }
}

export const fromApplication = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, ApplicationError<E>, R> =>
  Effect.mapError(effect, (error) => new ApplicationError(error))

export interface Runner<Input, A, E, R> {
  readonly action: Action.Action<Input>
  readonly results: Action.Action<A>
  /** Fails if the tool's options or handler are invalid. */
  readonly checked: Effect.Effect<unknown, ApprovalInvalidArgument>
  readonly idempotent: boolean
  run(
    ledger: Ledger,
    target: Pick<Execution<Input, A, E, R>, "id" | "snapshot" | "isRepeat" | "loaded">
  ): Effect.Effect<A, ApplicationError<E> | ExecuteError, R>
}

export const RunnerKey: unique symbol = Symbol("effect-approvals/ApprovalTool/runner")

export const makeRunner = <Input, A, E, R>(
  tool: Omit<Runner<Input, A, E, R>, "run"> & Pick<Execution<Input, A, E, R>, "didNothing" | "interruptible">,
  handler: (input: Input, context: RunContext) => Effect.Effect<A, E, R>
): Runner<Input, A, E, R> => ({
  ...tool,
  run: (ledger, target) =>
    execute<Input, A, ApplicationError<E>, R>(
      ledger,
      Effect.succeed({
        ...target,
        action: tool.action,
        results: tool.results,
        handler: (input, context) => fromApplication(perform(() => handler(input, context))),
        didNothing: ({ error }) => tool.didNothing?.(error) === true
      }),
      tool.interruptible
    )
})

/** For Layers that hold tools: a bad tool, or one whose class has no policy, fails at start-up. */
export const checkTools = Effect.fnUntraced(function* (
  ledger: Ledger,
  tools: ReadonlyArray<{ readonly [RunnerKey]: Runner<unknown, unknown, unknown, unknown> }>
): Effect.fn.Return<void, ApprovalInvalidConfiguration> {
  const runners = yield* Setting.run(() => {
    if (!(tools instanceof Array)) Setting.refuse("invalid_options", "tools")
    return tools.map((tool) => tool[RunnerKey] ?? Setting.refuse("invalid_options", "tools"))
  })
  yield* expectSecret(ledger)
  yield* checkActions(
    ledger,
    runners.map(({ action }) => action)
  )
  for (const { checked } of runners) {
    yield* Effect.mapError(
      checked,
      ({ message }) => new ApprovalInvalidConfiguration({ code: "invalid_options", field: "tools", problem: message })
    )
  }
})
