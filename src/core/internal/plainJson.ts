/** Refuses whatever JSON would drop or blur, and whatever is past the limits. Call these inside `Argument.run`. */
import * as Predicate from "effect/Predicate"
import { ApprovalInvalidArgument } from "../errors/structural.ts"
import { Argument } from "./Check.ts"

export const MAX_JSON_BYTES = 16 * 1024 * 1024
const MAX_DEPTH = 256

const expectPlainJson = (root: unknown, field: string): void => {
  // A lower bound of the text's size, so that a huge value is refused before it is written out.
  let bytes = 0

  const visitArray = (array: ReadonlyArray<unknown>, depth: number): void => {
    if (array.length > MAX_JSON_BYTES / 2) Argument.refuse("json_too_large", field)
    bytes += array.length
    for (let index = 0; index < array.length; index++) visit(array[index], depth)
    if (Object.values(array).length !== array.length) Argument.refuse("invalid_json_value", field)
  }

  const visitObject = (object: Readonly<Record<string, unknown>>, depth: number): void => {
    const keys = Object.keys(object)
    if (Object.getOwnPropertyNames(object).length !== keys.length) Argument.refuse("invalid_json_value", field)
    for (const key of keys) {
      const value = object[key]
      if (value === undefined) continue
      bytes += key.length + 3
      visit(value, depth)
    }
  }

  const visitContainer = (value: object, depth: number): void => {
    if (depth > MAX_DEPTH) Argument.refuse("json_too_deep", field)
    const prototype: unknown = Object.getPrototypeOf(value)
    const hidesData =
      Object.getOwnPropertySymbols(value).length > 0 || ("toJSON" in value && Predicate.isFunction(value.toJSON))
    if (hidesData) Argument.refuse("invalid_json_value", field)
    else if (Array.isArray(value) && prototype === Array.prototype) visitArray(value, depth)
    else if (Predicate.isObject(value) && (prototype === Object.prototype || prototype === null)) {
      visitObject(value, depth)
    } else Argument.refuse("invalid_json_value", field)
  }

  const visit = (value: unknown, depth: number): void => {
    bytes += typeof value === "string" ? value.length + 2 : typeof value === "object" || Number.isInteger(value) ? 1 : 3
    if (bytes > MAX_JSON_BYTES) Argument.refuse("json_too_large", field)
    if (typeof value === "string" || typeof value === "boolean" || value === null) return
    if (typeof value === "object") visitContainer(value, depth + 1)
    else if (!Number.isFinite(value)) Argument.refuse("invalid_json_value", field)
  }

  visit(root, 0)
}

const writeOrUndefined = (
  value: unknown,
  field: string,
  write: (value: unknown) => string | undefined
): string | undefined => {
  try {
    expectPlainJson(value, field)
    return write(value)
  } catch (thrown) {
    if (thrown instanceof ApprovalInvalidArgument) throw thrown
    return undefined
  }
}

/** Writes a value as JSON with `write`, if it is plain JSON within the limits. */
export const writePlainJson = (
  value: unknown,
  field: string,
  write: (value: unknown) => string | undefined
): string => {
  const text = writeOrUndefined(value, field, write) ?? Argument.refuse("invalid_json_value", field)
  // A UTF-16 unit takes at most three bytes, so shorter text needs no counting.
  const isTooLarge = text.length > MAX_JSON_BYTES / 3 && Buffer.byteLength(text) > MAX_JSON_BYTES
  return isTooLarge ? Argument.refuse("json_too_large", field) : text
}
