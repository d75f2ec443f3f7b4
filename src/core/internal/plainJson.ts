/** Writes canonical JSON. It refuses whatever JSON would drop or blur, and whatever is past the limits. */
import * as Predicate from "effect/Predicate"
import { ApprovalInvalidArgument } from "../errors/structural.ts"

export const MAX_JSON_BYTES = 16 * 1024 * 1024
export const MAX_DEPTH = 256

export type Path = ReadonlyArray<string | number>

/** Thrown by a walk over a value. Its `path` may hold users' keys, so it is never passed on whole. */
export class Flaw {
  readonly code: ApprovalInvalidArgument["code"]
  readonly path: Path
  readonly problem: string | undefined

  constructor(code: ApprovalInvalidArgument["code"], path: Path, problem?: string) {
    this.code = code
    this.path = path
    this.problem = problem
  }
}

/** Where two canonical forms differ. */
export interface Style {
  readonly compareKeys?: (a: string, b: string) => number
  readonly maxBytes?: number
  readonly maxDepth?: number
  readonly writeNumber: (value: number) => string
  /** Whether lone surrogates and huge whole numbers pass, as they do in OpenMed. */
  readonly isLenient?: boolean
  /** Schema encodes an instance of a class without fields as itself. */
  readonly allowsEmptyInstances?: boolean
}

export const RFC_8785: Style = { writeNumber: String }

/** From 1e21 on, JSON writes an exponent, which no one takes for an exact id. */
export const isProbablyRounded = (value: number): boolean =>
  Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21

export const isPlain = (value: object): boolean =>
  (Reflect.getPrototypeOf(value) ?? Object.prototype) === Object.prototype

export const isEmptyInstance = (value: object): boolean =>
  Object.prototype.toString.call(value) === "[object Object]" && Object.keys(value).length === 0

// Most strings need no escape, and testing for that is quicker than `JSON.stringify`.
const NEEDS_ESCAPE = /[^ !#-[\]-\ud7ff]/
const CUT_TEXT = "The text holds half of an emoji or other surrogate pair. Cut text between whole characters."

/** Throws a `Flaw`. */
export const writeJson = (root: unknown, style: Style): string => {
  const {
    allowsEmptyInstances,
    compareKeys,
    isLenient,
    maxBytes = MAX_JSON_BYTES,
    maxDepth = MAX_DEPTH,
    writeNumber
  } = style
  const path: Array<string | number> = []
  // Counted while writing, so that a huge value is refused before it is written out.
  let length = 0

  const refuse = (code: Flaw["code"], problem?: string): never => {
    throw new Flaw(code, code === "json_too_large" || code === "json_too_deep" ? [] : path, problem)
  }

  const writeString = (text: string): string => {
    if (text.length > maxBytes) refuse("json_too_large")
    if (!NEEDS_ESCAPE.test(text)) return `"${text}"`
    return isLenient || text.isWellFormed() ? JSON.stringify(text) : refuse("invalid_json_value", CUT_TEXT)
  }

  const counted = (text: string): string => ((length += text.length) > maxBytes ? refuse("json_too_large") : text)

  const writeAt = (key: string | number, value: unknown): string => {
    path.push(key)
    const text = write(value)
    path.pop()
    return text
  }

  const writeArray = (array: ReadonlyArray<unknown>): string => {
    if (array.length > maxBytes / 2) refuse("json_too_large")
    if (array.length === 0 && Object.keys(array).length === 0) return counted("[]")
    length += array.length
    const items: Array<string> = []
    for (let index = 0; index < array.length; index++) items.push(writeAt(index, array[index]))
    return Object.values(array).length === array.length ? `[${items.join(",")}]` : refuse("invalid_json_value")
  }

  const writeObject = (object: Readonly<Record<string, unknown>>): string => {
    const keys = Object.keys(object)
    if (Object.getOwnPropertyNames(object).length !== keys.length) refuse("invalid_json_value")
    const members: Array<string> = []
    for (const key of keys.sort(compareKeys)) {
      const value = object[key]
      if (value !== undefined) members.push(`${counted(writeString(key))}:${writeAt(key, value)}`)
    }
    length += members.length + 2
    return members.length === 0 ? "{}" : `{${members.join(",")}}`
  }

  const write = (value: unknown): string => {
    if (typeof value === "string") return counted(writeString(value))
    if (typeof value === "boolean" || value === null) return counted(String(value))
    if (typeof value === "number" && Number.isFinite(value)) {
      return !isLenient && isProbablyRounded(value) ? refuse("unsafe_integer") : counted(writeNumber(value))
    }
    if (typeof value !== "object") return refuse("invalid_json_value")
    if (path.length >= maxDepth) refuse("json_too_deep")
    if (Object.getOwnPropertySymbols(value).length > 0 || ("toJSON" in value && Predicate.isFunction(value.toJSON))) {
      return refuse("invalid_json_value")
    }
    if (Array.isArray(value) && Reflect.getPrototypeOf(value) === Array.prototype) return writeArray(value)
    if (Predicate.isObject(value) && isPlain(value)) return writeObject(value)
    return allowsEmptyInstances && isEmptyInstance(value) ? counted("{}") : refuse("invalid_json_value")
  }

  const text = write(root)
  // A UTF-16 unit takes at most three bytes, so shorter text needs no counting.
  return text.length > maxBytes / 3 && Buffer.byteLength(text) > maxBytes ? refuse("json_too_large") : text
}

/** For a value with no schema, whose refusal therefore names no path. Throws an `ApprovalInvalidArgument`. */
export const writePlainJson = (value: unknown, field: string, style: Style = RFC_8785): string => {
  try {
    return writeJson(value, style)
  } catch (thrown) {
    const { code, problem } = thrown instanceof Flaw ? thrown : new Flaw("invalid_json_value", [])
    throw new ApprovalInvalidArgument({ code, field, problem })
  }
}
