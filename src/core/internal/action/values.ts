/** What an action's input is made of, before its Schema has seen it. */
import * as Chunk from "effect/Chunk"
import * as HashMap from "effect/HashMap"
import * as HashSet from "effect/HashSet"
import * as Predicate from "effect/Predicate"

export const isPlain = (value: object): boolean =>
  (Reflect.getPrototypeOf(value) ?? Object.prototype) === Object.prototype

// Not every iterable: an Option is one too, for `yield*`.
const COLLECTIONS = [
  Array.isArray,
  Predicate.isMap,
  Predicate.isSet,
  Chunk.isChunk,
  HashMap.isHashMap,
  HashSet.isHashSet
]

export const isCollection = (value: unknown): value is Iterable<unknown> =>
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
