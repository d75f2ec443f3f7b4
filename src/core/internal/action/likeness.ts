/** Whether the copy that a handler would get is still the input that was put up for approval. */
import * as Equal from "effect/Equal"
import * as Predicate from "effect/Predicate"
import { unredact } from "../unredact.ts"
import type { Position } from "./Position.ts"
import { isCollection, isPlain } from "./values.ts"

/** `adjusted` is a schema's own doing, such as lower-casing. `blurred` means that JSON lost what the value was. */
export type Likeness = "same" | "adjusted" | "blurred"

// NaN compares false with everything, so it would slip under any threshold that picks a class.
const isAdjustable = (value: unknown): boolean =>
  typeof value === "string" || typeof value === "bigint" || (typeof value === "number" && !Number.isNaN(value))

/** Compares an input with the copy decoded from its JSON. Keys outside the schema may be missing from the copy. */
export const likeness = (input: unknown, copy: unknown, root: Position): Likeness => {
  let isAdjusted = false

  const mayAdjust = (value: unknown, position: Position): boolean => {
    isAdjusted = true
    return position.mayAdjust(value)
  }

  const keepsItems = (items: ReadonlyArray<unknown>, copies: ReadonlyArray<unknown>, position: Position): boolean =>
    (items.length === copies.length || mayAdjust(items, position)) &&
    copies.every((item, index) => item === items[index] || keeps(items[index], item, position.at(items, index)))

  const keepsProperties = (before: object, after: object, position: Position): boolean => {
    const kept = Predicate.isUint8Array(after) ? [] : Object.keys(after)
    // A Date, a URL or bytes hold their value out of sight, so only encoding them again can tell.
    isAdjusted ||= !isPlain(after)
    if (kept.length === 0 && !isPlain(after)) return position.mayAdjust(before) || Equal.equals(before, after)
    // A record reads nothing from a Date or Headers.
    if (kept.length === 0 && Object.prototype.toString.call(before) !== "[object Object]") return false

    const isKept = (key: string): boolean => {
      const given: unknown = Reflect.get(before, key)
      const decoded: unknown = Reflect.get(after, key)
      return given === decoded || keeps(given, decoded, position.at(before, key))
    }
    const isLost = (key: string): boolean =>
      !Object.hasOwn(after, key) && Reflect.get(before, key) !== undefined && !position.isExtra(before, key)
    return kept.every(isKept) && !Object.keys(before).some(isLost)
  }

  const keeps = (given: unknown, decoded: unknown, position: Position): boolean => {
    const before = unredact(given)
    const after = unredact(decoded)
    if (before === after) return true
    if (!Predicate.isObjectOrArray(before) || !Predicate.isObjectOrArray(after)) {
      return typeof before === typeof after && isAdjustable(after) && mayAdjust(before, position)
    }
    if (Equal.isEqual(after) && Equal.equals(before, after)) return true
    const keepsClass = isPlain(after) ? !isCollection(before) : Reflect.getPrototypeOf(after)?.isPrototypeOf(before)
    if (keepsClass !== true) return false
    return isCollection(before) && isCollection(after)
      ? keepsItems(Array.from(before), Array.from(after), position)
      : keepsProperties(before, after, position)
  }

  return keeps(input, copy, root) ? (isAdjusted ? "adjusted" : "same") : "blurred"
}
