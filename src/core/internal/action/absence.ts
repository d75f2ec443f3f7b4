/** A property set to `undefined` counts as absent, as it does for `JSON.stringify`. Effect's JSON codec disagrees. */
import * as Predicate from "effect/Predicate"
import { unredact } from "../unredact.ts"
import { isCollection, isPlain } from "./values.ts"

/** A copy of the input's arrays and plain objects, without such properties. The codec refuses them in free-form data. */
export const withoutUndefined = (input: unknown): unknown => {
  // Keeps cycles finite.
  const copies = new Map<unknown, unknown>()
  const copyOf = (value: unknown): unknown => {
    if (copies.has(value)) return copies.get(value)
    if (Array.isArray(value)) {
      const items: Array<unknown> = []
      copies.set(value, items)
      for (const item of value) items.push(copyOf(item))
      return items
    }
    if (!Predicate.isObject(value) || !isPlain(value)) return value
    // Without a prototype, `__proto__` is a key like any other.
    const fields: Record<string, unknown> = Object.create(null)
    copies.set(value, fields)
    for (const [key, item] of Object.entries(value)) if (item !== undefined) fields[key] = copyOf(item)
    return fields
  }
  return copyOf(input)
}

/** Removes each property of `json` that is `null` only because it is `undefined` in `encoded`. */
export const withoutFalseNulls = (json: unknown, encoded: unknown): unknown => {
  const source = unredact(encoded)
  if (Array.isArray(json) && isCollection(source)) {
    const items = Array.from(source)
    return json.map((item: unknown, index) => withoutFalseNulls(item, items[index]))
  }
  if (!Predicate.isObject(json) || !Predicate.isObject(source)) return json
  return Object.fromEntries(
    Object.entries(json)
      .filter(([key, value]) => !(value === null && key in source && source[key] === undefined))
      .map(([key, value]) => [key, withoutFalseNulls(value, source[key])])
  )
}
