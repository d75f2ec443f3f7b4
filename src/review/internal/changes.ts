/** From a reviewer's changes to the input that they approve. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Action, Snapshot } from "../../action/Action.ts"
import { differenceOf } from "../../action/internal/values.ts"
import { ApprovalInvalidArgument, type ApprovalNotAllowed } from "../../core/ApprovalError.ts"
import { Argument } from "../../core/internal/Check.ts"
import type { Path } from "../../core/internal/plainJson.ts"
import { notAllowed } from "../../request/internal/rules/notAllowed.ts"

const ADJUSTED = "The schema would change or fill in this value. Enter it exactly as it is to run."

const covers = (outer: Path, inner: Path): boolean => outer.every((key, index) => key === inner[index])

/** Gives `current` itself if nothing has changed. */
export const applyChanges = Effect.fnUntraced(function* (
  action: Action<unknown>,
  current: Snapshot<unknown>,
  changes: Readonly<Record<string, unknown>>
): Effect.fn.Return<Snapshot<unknown>, ApprovalInvalidArgument | ApprovalNotAllowed> {
  const given = yield* Argument.run(() =>
    Predicate.isObject(changes) ? { ...changes } : Argument.refuse("invalid_options", "changes")
  )
  const [json, fields]: [unknown, ReadonlyArray<unknown>] = [current.json, Object.keys(given)]
  if (!Predicate.isObject(json) || !Object.keys(given).every((field) => action.editable.includes(field))) {
    return yield* notAllowed("NotEditable")
  }
  const edited = Object.fromEntries(Object.entries({ ...json, ...given }).filter(([, value]) => value !== undefined))
  const snapshot = yield* action.snapshot(yield* action.decode(edited))

  // The editor's approval goes with the edit, so it must hold nothing that they have not seen.
  const adjusted = differenceOf(edited, snapshot.json)
  if (adjusted !== undefined) {
    const path = adjusted.slice(0, 1).filter((field) => action.editable.includes(String(field)))
    return yield* new ApprovalInvalidArgument({ code: "ambiguous_input", field: "input", path, problem: ADJUSTED })
  }
  // Changing a union's tag could turn a hidden value into a plain one.
  const kept = current.redacted.filter(([field]) => !fields.includes(field))
  if (!kept.every((path) => snapshot.redacted.some((hidden) => covers(hidden, path))))
    return yield* notAllowed("NotEditable")

  // A hidden value always counts as changed, or an edit would confirm a guess of it.
  return snapshot.digest === current.digest && kept.length === current.redacted.length ? current : snapshot
})
