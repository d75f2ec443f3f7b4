import * as Effect from "effect/Effect"
import type { ApprovalInvalidArgument } from "../../core/ApprovalError.ts"
import { Argument } from "../../core/internal/Check.ts"
import type { Action, Snapshot } from "../Action.ts"

/** `action.snapshot(input)`, where a value that is not an action is a typed failure too. */
export const snapshotOf = <A>(action: Action<A>, input: A): Effect.Effect<Snapshot<A>, ApprovalInvalidArgument> =>
  Effect.flatten(Effect.suspend(() => Argument.run(() => action.snapshot(input))))
