/** Reads the flat JSON objects that travel between services. A refusal is a thrown `ApprovalMalformed`. */
import * as Predicate from "effect/Predicate"
import type * as Redacted from "effect/Redacted"
import * as Result from "effect/Result"
import { Received } from "./Check.ts"
import { isCredential, REDACTED, reveal } from "./Credential.ts"
import { unredact } from "./unredact.ts"

/** JSON text, its UTF-8 bytes, or the parsed object. Text and bytes may be `Redacted`. */
export type Serialized = string | Uint8Array | Redacted.Redacted<string | Uint8Array> | Fields

export type Fields = Readonly<Record<string, unknown>>

export interface Document<A> {
  /** What a failure calls the document as a whole. */
  readonly name: string
  readonly maxBytes: number
  /** Whether `1.0` and `1e9` may stand for numbers. Otherwise only digits do, as with Python's integers. */
  readonly allowsFloats?: boolean
  /** Checks the fields and builds the value. */
  readonly fromFields: (fields: Fields) => A
  /** Reads the usual spelling without the parser. Whatever it gives, the parser must give too. */
  readonly shortcut?: (text: string) => A | undefined
  readonly toText: (value: A) => string
}

export const MAX_TEXT_BYTES = 16 * 1024

// The byte-order mark is kept here and dropped in `readText`, since text read from a file can have one too.
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true })

const orInvalidJson = <A>(document: { readonly name: string }, read: () => A): A =>
  Result.getOrElse(Result.try(read), () => Received.refuse("invalid_json", document.name))

/** Gives text for every form of input that holds text, and anything else unchanged. */
const unwrap = <A>(input: unknown, document: Document<A>): unknown => {
  if (!Predicate.isObjectKeyword(input)) return input
  if (isCredential(input)) return reveal(input)
  const value = unredact(input)
  if (!Predicate.isUint8Array(value)) return value
  if (value.length > document.maxBytes) return Received.refuse("too_large", document.name)
  return orInvalidJson(document, () => utf8.decode(value))
}

// A string, with its colon if it is a key; a brace; or a number.
const TOKENS = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]|-?\d[\d.e+-]*/gi

/** In text that is valid JSON, finds what `JSON.parse` hides: repeated keys, and which top-level numbers are written as floats. */
const inspectSpelling = (text: string): { readonly repeatsKey: boolean; readonly floats: ReadonlyArray<string> } => {
  const keysByLevel: Array<Set<string>> = []
  const floats: Array<string> = []
  let repeatsKey = false
  let lastKey = ""
  for (const [token, quoted, colon] of text.matchAll(TOKENS)) {
    if (token === "{") keysByLevel.push(new Set())
    else if (token === "}") keysByLevel.pop()
    else if (quoted === undefined && keysByLevel.length === 1 && /[.e]/i.test(token)) floats.push(lastKey)
    else if (quoted !== undefined && colon !== undefined) {
      const keys = keysByLevel.at(-1)
      lastKey = JSON.parse(quoted)
      repeatsKey ||= keys?.has(lastKey) === true
      keys?.add(lastKey)
    }
  }
  return { repeatsKey, floats }
}

const readText = <A>(saved: string, document: Document<A>): A => {
  if (saved.length > document.maxBytes || Buffer.byteLength(saved) > document.maxBytes) {
    return Received.refuse("too_large", document.name)
  }
  if (saved === REDACTED) return Received.refuse("not_a_mapping", document.name)
  const text = saved.startsWith("\uFEFF") ? saved.slice(1) : saved
  const fields = orInvalidJson(document, (): unknown => JSON.parse(text))
  if (!Predicate.isObject(fields)) return Received.refuse("not_a_mapping", document.name)

  // Text that is exactly what we would write has no repeated key and no odd number, so it needs no second look.
  const quick = Result.try(() => document.fromFields(fields))
  if (Result.isSuccess(quick) && document.toText(quick.success) === text) return quick.success

  const { floats, repeatsKey } = orInvalidJson(document, () => inspectSpelling(text))
  if (repeatsKey) return Received.refuse("duplicate_field", "json")
  // No format takes NaN, so a float fails with the code of its own field.
  const refusedFloats = document.allowsFloats ? [] : floats.map((key) => [key, NaN] as const)
  return document.fromFields({ ...fields, ...Object.fromEntries(refusedFloats) })
}

export const read = <A>(input: unknown, document: Document<A>): A => {
  const value = unwrap(input, document)
  if (Predicate.isString(value)) return document.shortcut?.(value) ?? readText(value, document)
  if (!Predicate.isObject(value) || Predicate.isIterable(value)) return Received.refuse("not_a_mapping", document.name)
  // A copy, so that no field can change between its check and its use.
  return document.fromFields({ ...value })
}

export const expectExactly = (fields: Fields, shape: object, name: string): void => {
  const keys = Object.keys(fields)
  if (!keys.every((key) => Object.hasOwn(shape, key))) Received.refuse("unknown_field", name)
  if (keys.length !== Object.keys(shape).length) Received.refuse("missing_field", name)
}
