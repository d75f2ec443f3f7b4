import * as Effect from "effect/Effect"
import type { Action, Snapshot } from "../../Action.ts"
import type { ApprovalInvalidArgument } from "../../errors/structural.ts"
import { Argument } from "../Check.ts"

/** `action.snapshot(input)`, where a value that is not an action is a typed failure too. */
export const snapshotOf = <A>(action: Action<A>, input: A): Effect.Effect<Snapshot<A>, ApprovalInvalidArgument> =>
  Effect.flatten(Effect.suspend(() => Argument.run(() => action.snapshot(input))))
