/** Whether the copy that a handler would get is still the input that was put up for approval. */
import * as Equal from "effect/Equal"
import * as Predicate from "effect/Predicate"
import { unredact } from "../unredact.ts"
import type { Outline } from "./Outline.ts"
import { isCollection, isPlain } from "./values.ts"

/** `adjusted` is a schema's own doing, such as lower-casing. `blurred` means that JSON lost what the value was. */
export type Likeness = "same" | "adjusted" | "blurred"

/** The part of `json` that holds a property of `value`. A value such as a `DateTime` is written as one scalar. */
const placeOf = (key: string, value: object, json: unknown): unknown => {
  if (Predicate.isObjectOrArray(json)) return Object.hasOwn(json, key) ? Reflect.get(json, key) : undefined
  return Equal.isEqual(value) ? json : undefined
}

/**
 * Compares an input with the copy decoded from its JSON. Keys outside the schema may be missing from the copy.
 *
 * A value may be adjusted only where the JSON has a place for it. Elsewhere, a different one is a default that
 * replaced it.
 */
export const likeness = (input: unknown, copy: unknown, wholeJson: unknown, outline: Outline): Likeness => {
  let isAdjusted = false

  const mayAdjust = (json: unknown): boolean => {
    isAdjusted = true
    return json !== undefined
  }

  const keepsItems = (items: ReadonlyArray<unknown>, copies: ReadonlyArray<unknown>, json: unknown): boolean =>
    (items.length === copies.length || mayAdjust(json)) &&
    copies.every((item, index) => keeps(items[index], item, Array.isArray(json) ? json[index] : undefined))

  const keepsProperties = (before: object, after: object, json: unknown): boolean => {
    const kept = Predicate.isUint8Array(after) ? [] : Object.keys(after)
    if (isPlain(after)) {
      // A record reads nothing from a Date or Headers.
      if (kept.length === 0 && Object.prototype.toString.call(before) !== "[object Object]") return false
    } else {
      // A Date, a URL or bytes hold their value out of sight, so only encoding them again can tell.
      const hasPlace = mayAdjust(json)
      if (kept.length === 0) return hasPlace || Equal.equals(before, after)
    }
    const isLost = (key: string): boolean =>
      !Object.hasOwn(after, key) &&
      Reflect.get(before, key) !== undefined &&
      outline.mayDeclare(key, kept, json !== undefined)
    return (
      kept.every((key) => keeps(Reflect.get(before, key), Reflect.get(after, key), placeOf(key, after, json))) &&
      !Object.keys(before).some(isLost)
    )
  }

  const keeps = (given: unknown, decoded: unknown, json: unknown): boolean => {
    if (given === decoded) return true
    const before = unredact(given)
    const after = unredact(decoded)
    if (Predicate.isObjectOrArray(before) && Predicate.isObjectOrArray(after)) {
      if (Equal.isEqual(after) && Equal.equals(before, after)) return true
      const keepsClass = isPlain(after) ? !isCollection(before) : Reflect.getPrototypeOf(after)?.isPrototypeOf(before)
      if (keepsClass !== true) return false
      return isCollection(before) && isCollection(after)
        ? keepsItems(Array.from(before), Array.from(after), json)
        : keepsProperties(before, after, json)
    }
    if (before === after) return true
    const isAdjustable = typeof after === "string" || typeof after === "bigint" || typeof after === "number"
    // NaN compares false with everything, so it would slip under any threshold that picks a class.
    return (
      isAdjustable &&
      typeof before === typeof after &&
      !Number.isNaN(after) &&
      !outline.isTag(before) &&
      mayAdjust(json)
    )
  }

  return keeps(input, copy, wholeJson) ? (isAdjusted ? "adjusted" : "same") : "blurred"
}
