import * as Effect from "effect/Effect"
import type * as Action from "../../action/Action.ts"
import { ApprovalInvalidConfiguration } from "../../core/ApprovalError.ts"
import { Setting } from "../../core/internal/Check.ts"
import type { Ledger } from "./Ledger.ts"
import * as Predicate from "effect/Predicate"

/** Finds at start-up what would otherwise fail at a model's first call. */
export const checkActions = Effect.fnUntraced(function* (
  { policyOf }: Ledger,
  actions: ReadonlyArray<Action.Any>
): Effect.fn.Return<void, ApprovalInvalidConfiguration> {
  const faults = yield* Setting.run(() => {
    if (!Array.isArray(actions) || !actions.every((action) => Predicate.isFunction(action.snapshot)))
      Setting.refuse("invalid_options", "actions")
    if (new Set(actions.map(({ name }) => name)).size < actions.length) Setting.refuse("duplicate_action", "actions")
    return actions.map(({ fault, fixedClass, name }) => {
      if (fault)
        return new ApprovalInvalidConfiguration({ code: "invalid_options", field: "actions", problem: fault.message })
      const problem = `The class "${fixedClass}" of the action "${name}" has no policy. Add one to the policies.`
      return fixedClass === undefined || policyOf(fixedClass)
        ? undefined
        : new ApprovalInvalidConfiguration({ code: "unknown_action_class", field: "actions", problem })
    })
  })
  for (const fault of faults) if (fault) return yield* fault
})

export const expectSecret = ({ secrets }: Ledger): Effect.Effect<void, ApprovalInvalidConfiguration> =>
  secrets ? Effect.void : new ApprovalInvalidConfiguration({ code: "needs_secret" })
