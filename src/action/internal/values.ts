/** What an input is made of, whatever its schema. */
import * as Chunk from "effect/Chunk"
import * as Equal from "effect/Equal"
import * as HashMap from "effect/HashMap"
import * as HashSet from "effect/HashSet"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import { isDeepStrictEqual } from "node:util"
import {
  Flaw,
  isEmptyInstance,
  isPlain,
  isProbablyRounded,
  MAX_DEPTH,
  MAX_JSON_BYTES,
  type Path
} from "../../core/internal/plainJson.ts"

// Effect knows its own types by a key, which a user's record may have too.
const isRedacted = (value: object): value is Redacted.Redacted<unknown> => Redacted.isRedacted(value) && !isPlain(value)

const pairs = (items: Array<unknown>) => items.filter(Array.isArray).map(([key, value]) => [key, value] as const)

// Not every iterable: an Option is one too, for `yield*`.
const COLLECTIONS: ReadonlyArray<{ is: (value: unknown) => boolean; from: (items: Array<unknown>) => unknown }> = [
  { is: Array.isArray, from: (items) => items },
  { is: Predicate.isMap, from: (items) => new Map(pairs(items)) },
  { is: Predicate.isSet, from: (items) => new Set(items) },
  { is: Chunk.isChunk, from: Chunk.fromIterable },
  { is: HashMap.isHashMap, from: (items) => HashMap.fromIterable(pairs(items)) },
  { is: HashSet.isHashSet, from: HashSet.fromIterable }
]
const collectionOf = (value: object) => (isPlain(value) ? undefined : COLLECTIONS.find(({ is }) => is(value)))
const itemsOf = (value: object): ReadonlyArray<unknown> =>
  Array.isArray(value) ? value : Predicate.isIterable(value) ? [...value] : []

/** Refuses early what is plainly past the limits, before a schema copies it. Throws a `Flaw`. */
export const survey = (input: unknown): { hasUndefined: boolean; redacted: Array<Path> } => {
  const found = { hasUndefined: false, redacted: new Array<Path>() }
  const path: Array<string | number> = []
  let bytes = 0
  const visitAt = (key: string | number, value: unknown): void => {
    if (path.push(key) > MAX_DEPTH) throw new Flaw("json_too_deep", [])
    visit(value)
    path.pop()
  }
  const visit = (value: unknown): void => {
    bytes += typeof value === "string" ? value.length + 2 : typeof value === "object" ? 2 : 1
    if (bytes > MAX_JSON_BYTES) throw new Flaw("json_too_large", [])
    // NaN compares false with everything, so it would slip under any threshold that picks a class.
    if (Number.isNaN(value)) throw new Flaw("ambiguous_input", path)
    if (typeof value === "number" && isProbablyRounded(value)) throw new Flaw("unsafe_integer", path)
    if (typeof value !== "object" || value === null) return
    if (isRedacted(value)) return (found.redacted.push([...path]), visit(Redacted.value(value)))
    if (Predicate.isUint8Array(value)) return void (bytes += value.length)
    if (collectionOf(value)) return itemsOf(value).forEach((item, at) => ((bytes += Math.sign(at)), visitAt(at, item)))
    // An error's `cause` is not enumerable, and a schema may still encode it.
    for (const key of value instanceof Error ? Object.getOwnPropertyNames(value) : Object.keys(value)) {
      const item: unknown = Reflect.get(value, key)
      if (item === undefined) found.hasUndefined = true
      else {
        bytes += isPlain(value) ? key.length + 3 : 0
        visitAt(key, item)
      }
    }
  }
  visit(input)
  return found
}

/** A copy without the properties that are `undefined`. `dropped` learns which each object has lost. */
export const withoutUndefined = (value: unknown, dropped: Map<unknown, Array<PropertyKey>>): unknown => {
  if (!Predicate.isObjectOrArray(value) || Predicate.isUint8Array(value)) return value
  const copyOf = (item: unknown): unknown => withoutUndefined(item, dropped)
  if (isRedacted(value)) return Redacted.make(copyOf(Redacted.value(value)), { label: value.label })
  const before = dropped.size
  const entries = collectionOf(value) ? [] : Object.entries(value)
  const kept = entries.filter(([, item]) => item !== undefined).map(([key, item]) => [key, copyOf(item)])
  const copy: unknown =
    collectionOf(value)?.from(itemsOf(value).map(copyOf)) ??
    Object.setPrototypeOf(Object.fromEntries(kept), Reflect.getPrototypeOf(value))
  const lost = entries.filter(([, item]) => item === undefined).map(([key]) => key)
  if (lost.length > 0) dropped.set(copy, lost)
  return dropped.size > before ? copy : value
}

const hasGetters = (prototype: object | null): boolean =>
  prototype !== null &&
  prototype !== Object.prototype &&
  (Object.values(Object.getOwnPropertyDescriptors(prototype)).some(({ get }) => get !== undefined) ||
    hasGetters(Reflect.getPrototypeOf(prototype)))

/** Where `copy` first differs from `given`, if it does. An absent property equals an undefined one. */
export const differenceOf = (given: unknown, copy: unknown): Path | undefined => {
  if (given === copy) return undefined
  if (!Predicate.isObjectOrArray(given) || !Predicate.isObjectOrArray(copy)) return []
  if (Array.isArray(given) && Array.isArray(copy)) return firstOtherItem(given, copy)
  if (isPlain(given) && isPlain(copy)) return firstOtherProperty(given, copy)
  if (isRedacted(given) && isRedacted(copy)) {
    return differenceOf(Redacted.value(given), Redacted.value(copy))
  }
  if (isRedacted(given) || collectionOf(given) !== collectionOf(copy)) return []
  if (collectionOf(given)) return firstOtherItem(itemsOf(given), itemsOf(copy))
  if (Predicate.isUint8Array(given) && Predicate.isUint8Array(copy)) return Buffer.compare(given, copy) ? [] : undefined
  // A Date, a URL or Headers hold their value out of sight, and so may an instance with getters.
  if (Object.prototype.toString.call(given) !== "[object Object]")
    return isDeepStrictEqual(given, copy) ? undefined : []
  const mayHideState = () => isEmptyInstance(given) || hasGetters(Reflect.getPrototypeOf(given))
  if (isPlain(copy) ? mayHideState() : !Reflect.getPrototypeOf(copy)?.isPrototypeOf(given)) return []
  const difference = firstOtherProperty(given, copy)
  return difference && Equal.isEqual(copy) && Equal.equals(given, copy) ? undefined : difference
}

const firstOtherItem = (given: ReadonlyArray<unknown>, copy: ReadonlyArray<unknown>): Path | undefined => {
  if (given.length !== copy.length) return []
  for (let index = 0; index < given.length; index++) {
    const inside = differenceOf(given[index], copy[index])
    if (inside !== undefined) return [index, ...inside]
  }
  return undefined
}

const firstOtherProperty = (given: object, copy: object): Path | undefined => {
  const [keys, copiedKeys] = [Object.keys(given), Object.keys(copy)]
  const hasSameKeys = keys.length === copiedKeys.length && keys.every((key, index) => key === copiedKeys[index])
  for (const key of keys) {
    const copied: unknown = hasSameKeys || Object.hasOwn(copy, key) ? Reflect.get(copy, key) : undefined
    const inside = differenceOf(Reflect.get(given, key), copied)
    if (inside !== undefined) return [key, ...inside]
  }
  const isAdded = (key: string): boolean =>
    !Object.prototype.propertyIsEnumerable.call(given, key) && Reflect.get(copy, key) !== undefined
  const added = hasSameKeys ? undefined : copiedKeys.find(isAdded)
  return added === undefined ? undefined : [added]
}
