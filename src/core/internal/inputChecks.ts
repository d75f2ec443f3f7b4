/** Walks over a defined action's input, for what its Schema alone would let through. */
import * as Chunk from "effect/Chunk"
import * as Equal from "effect/Equal"
import * as HashMap from "effect/HashMap"
import * as HashSet from "effect/HashSet"
import * as Predicate from "effect/Predicate"
import { type Choice, rivalKeeps } from "./unions.ts"
import { unredact } from "./unredact.ts"

const isPlain = (value: object): boolean => (Reflect.getPrototypeOf(value) ?? Object.prototype) === Object.prototype

// Not every iterable: an Option is one too, for `yield*`.
const COLLECTIONS = [
  Array.isArray,
  Predicate.isMap,
  Predicate.isSet,
  Chunk.isChunk,
  HashMap.isHashMap,
  HashSet.isHashSet
]

const isCollection = (value: unknown): value is Iterable<unknown> =>
  Predicate.isObjectOrArray(value) && !isPlain(value) && COLLECTIONS.some((is) => is(value))

/** A lower bound of the input's size as JSON. Shared references count each time, but are walked once. */
export const leastSize = (input: unknown): number => {
  const sizes = new Map<object, number>()
  const sizeOf = (value: unknown): number => {
    if (!Predicate.isObjectOrArray(value))
      return Predicate.isString(value) ? value.length + 2 : Number(value !== undefined)
    if (Predicate.isUint8Array(value)) return value.length
    let size = sizes.get(value)
    if (size === undefined) {
      // A cycle adds nothing here. It is refused later, if the schema follows it.
      sizes.set(value, 0)
      size = 2
      for (const item of isCollection(value) ? value : Object.values(value)) size += sizeOf(item)
      sizes.set(value, size)
    }
    return size
  }
  return sizeOf(input)
}

/** Removes each property of `json` that is `null` only because it is `undefined` in `encoded`. */
export const withoutUndefined = (json: unknown, encoded: unknown): unknown => {
  const source = unredact(encoded)
  if (Array.isArray(json) && isCollection(source)) {
    const items = Array.from(source)
    return json.map((item: unknown, index) => withoutUndefined(item, items[index]))
  }
  if (!Predicate.isObject(json) || !Predicate.isObject(source)) return json
  return Object.fromEntries(
    Object.entries(json)
      .filter(([key, value]) => !(value === null && key in source && source[key] === undefined))
      .map(([key, value]) => [key, withoutUndefined(value, source[key])])
  )
}

/** `adjusted` is a schema's own doing, such as lower-casing. `blurred` means that JSON lost what the value was. */
export type Likeness = "same" | "adjusted" | "blurred"

/** Compares an input with the copy decoded from its JSON. Keys outside the schema may be missing from the copy. */
export const likeness = (input: unknown, copy: unknown, choices: ReadonlyArray<Choice>): Likeness => {
  let isAdjusted = false

  const keepsContents = (before: object, after: object): boolean => {
    if (isCollection(before) && isCollection(after)) {
      const [items, copies] = [Array.from(before), Array.from(after)]
      isAdjusted ||= items.length !== copies.length
      return copies.every((item, index) => keepsKind(items[index], item))
    }
    // A Date, a URL or bytes hold their value out of sight, so only encoding them again can tell.
    isAdjusted ||= !isPlain(after)
    if (Predicate.isUint8Array(after)) return true
    const kept = Object.keys(after)
    const isLost = (key: string): boolean =>
      !Object.hasOwn(after, key) && Reflect.get(before, key) !== undefined && rivalKeeps(choices, kept, key)
    return (
      kept.every((key) => keepsKind(Reflect.get(before, key), Reflect.get(after, key))) &&
      (choices.length === 0 || !Object.keys(before).some(isLost))
    )
  }

  const keepsKind = (given: unknown, decoded: unknown): boolean => {
    if (given === decoded) return true
    const before = unredact(given)
    const after = unredact(decoded)
    if (Predicate.isObjectOrArray(before) && Predicate.isObjectOrArray(after)) {
      if (Equal.isEqual(after) && Equal.equals(before, after)) return true
      const keepsClass = isPlain(after) ? !isCollection(before) : Reflect.getPrototypeOf(after)?.isPrototypeOf(before)
      return keepsClass === true && keepsContents(before, after)
    }
    if (before === after) return true
    isAdjusted = true
    const wasTag = choices.some(({ literals }) => literals.has(before))
    // NaN compares false with everything, so it would slip under any threshold that picks a class.
    return typeof before === typeof after && typeof after !== "object" && !Number.isNaN(after) && !wasTag
  }

  return keepsKind(input, copy) ? (isAdjusted ? "adjusted" : "same") : "blurred"
}
