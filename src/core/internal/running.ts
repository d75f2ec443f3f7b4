/** Once an approval is being used up, its action runs to its end. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import { identity } from "effect/Function"
import * as Predicate from "effect/Predicate"
import { types } from "node:util"
import { ApprovalInvalidArgument } from "../errors/structural.ts"

export interface RunOptions {
  /** Lets an interruption of the caller stop the handler halfway, with the approval used up. By default `false`. */
  readonly interruptible?: boolean | undefined
}

/** An Effect that does its work itself. One that only gives a Promise would count as done before the work was. */
export type Work<A, E, R> = Effect.Effect<A, E, R> &
  (0 extends 1 & A ? unknown : [Extract<A, PromiseLike<unknown>>] extends [never] ? unknown : UseTryPromise)

interface UseTryPromise {
  readonly "a handler must not give a Promise: wrap it in Effect.tryPromise": never
}

/** Refuses an `async` handler before it can cost an approval. Throws an `ApprovalInvalidArgument`. */
export const expectHandler = (handler: unknown): void => {
  if (Predicate.isFunction(handler) && !types.isAsyncFunction(handler)) return
  const problem = "A handler is a function that gives an Effect. Wrap async work in Effect.tryPromise."
  throw new ApprovalInvalidArgument({ code: "invalid_options", field: "handler", problem })
}

/** The work is waited for, but nobody has said what its outcome means. */
const refusePromise = (promise: PromiseLike<unknown>): Effect.Effect<never> =>
  Effect.andThen(
    Effect.exit(Effect.promise(() => promise)),
    Effect.die(new TypeError("A handler gave a Promise. Wrap it in Effect.tryPromise."))
  )

/** Calls a handler, and takes no Promise for a result. */
export const perform = <A, E, R>(handler: () => Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.suspend(() => {
    const work = handler()
    if (Predicate.isPromiseLike(work)) return refusePromise(work)
    return Effect.flatMap(work, (result) =>
      Predicate.isPromiseLike(result) ? refusePromise(result) : Effect.succeed(result)
    )
  })

type Restore = <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>

const CallerInterruptibility = Context.Reference<Restore>("effect-approvals/CallerInterruptibility", {
  defaultValue: () => identity
})

/** Marks a wait inside a claim that comes before anything is used up, so the caller may still give up there. */
export const abandonable = <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Exit.isExit(effect) ? effect : CallerInterruptibility.use((restore) => restore(effect))

export interface Steps<Pass, E1, R1, A, E, R> extends RunOptions {
  readonly claim: Effect.Effect<Pass, E1, R1>
  readonly run: (pass: Pass) => Effect.Effect<A, E, R>
  readonly record?: (pass: Pass, exit: Exit.Exit<A, E>) => Effect.Effect<void>
}

/**
 * Claims, runs and records, and makes an interrupted caller wait for all three.
 *
 * The handler has a fiber of its own, since in an uninterruptible one its own time-outs and races would not work.
 */
export const runToEnd = <Pass, E1, R1, A, E, R>(
  steps: Steps<Pass, E1, R1, A, E, R>
): Effect.Effect<A, E1 | E, R1 | R> =>
  Effect.uninterruptibleMask((restore) =>
    Effect.flatMap(Effect.provideService(steps.claim, CallerInterruptibility, restore), (pass) => {
      const work = perform(() => steps.run(pass))
      const finished =
        steps.interruptible === true
          ? Effect.exit(restore(work))
          : Effect.flatMap(Effect.forkChild(work, { startImmediately: true }), Fiber.await)
      return Effect.flatMap(finished, (exit) => (steps.record ? Effect.andThen(steps.record(pass, exit), exit) : exit))
    })
  )
