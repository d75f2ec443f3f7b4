/** JSON as Python's `json.dumps(sort_keys=True, separators=(",", ":"))` writes it, which OpenMed signs and hashes. */
import * as Predicate from "effect/Predicate"
import { sha256 } from "../../core/internal/crypto.ts"
import { writePlainJson } from "../../core/internal/plainJson.ts"

/** Python's `repr` of a float. The digits are JavaScript's; only where exponents start, and their width, differ. */
export const writeFloat = (value: number): string => {
  const size = Math.abs(value)
  if (size !== 0 && (size < 1e-4 || size >= 1e16)) return value.toExponential().replace(/e([+-])(\d)$/, "e$10$2")
  return Number.isInteger(value) ? `${value}.0` : String(value)
}

const NOT_ASCII = /[\x7f-\uffff]/g

export const escapeToAscii = (json: string): string =>
  json.replace(NOT_ASCII, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)

// Most strings need no escape, and testing for that is quicker than `JSON.stringify`.
const NEEDS_ESCAPE = /[^ !#-[\]-\ud7ff]/

export const writeString = (text: string): string => (NEEDS_ESCAPE.test(text) ? JSON.stringify(text) : `"${text}"`)

/** JavaScript sorts by UTF-16 unit, which puts an emoji before U+E000 to U+FFFF. */
const byCodePoint = (a: string, b: string): number => {
  for (let index = 0; ; index++) {
    const left = a.codePointAt(index) ?? -1
    const right = b.codePointAt(index) ?? -1
    if (left !== right || left === -1) return left - right
  }
}

const write = (value: unknown): string => {
  if (Predicate.isString(value)) return writeString(value)
  if (Predicate.isNumber(value))
    return Number.isInteger(value) && Math.abs(value) < 1e21 ? String(value) : writeFloat(value)
  if (Array.isArray(value)) return `[${value.map(write).join(",")}]`
  if (!Predicate.isObject(value)) return String(value)

  let members = ""
  for (const key of Object.keys(value).sort(byCodePoint)) {
    if (value[key] !== undefined) members += `${members === "" ? "" : ","}${writeString(key)}:${write(value[key])}`
  }
  return `{${members}}`
}

/** Call inside `Argument.run`. */
export const digestArguments = (value: unknown): string =>
  sha256(escapeToAscii(writePlainJson(value, "arguments", write)))
