/** Between an input's fields and the text of a form. */
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import { toVisibleJson } from "../../core/internal/hiddenText.ts"
import type { View } from "../../review/Review.ts"

const propertyOf = (value: unknown, key: string): unknown =>
  Predicate.isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined

/** The top-level fields that a JSON Schema declares, in its order, each with its own schema. */
export const declaredFields = (jsonSchema: unknown): ReadonlyMap<string, unknown> => {
  const properties = propertyOf(jsonSchema, "properties")
  return new Map(Predicate.isObject(properties) ? Object.entries(properties) : [])
}

export const hintOf = (schema: unknown): string | undefined =>
  [propertyOf(schema, "description")].find(Predicate.isString)

export interface Field {
  readonly name: string
  readonly kind: "text" | "number" | "boolean" | "json"
  /** What the form starts with. */
  readonly text: string
  /** An absent or a hidden field starts empty, and stays as it is if left so. */
  readonly starts: "filled" | "absent" | "hidden"
  readonly hint: string | undefined
}

const KINDS: Readonly<Record<string, Field["kind"]>> = {
  string: "text",
  number: "number",
  integer: "number",
  boolean: "boolean"
}

const declaredType = (schema: unknown): unknown => {
  const members = propertyOf(schema, "anyOf")
  return propertyOf(schema, "type") ?? (Array.isArray(members) ? declaredType(members[0]) : undefined)
}

// A browser sends every line break as CRLF.
export const withPlainBreaks = (text: string): string => text.replaceAll(/\r\n?/g, "\n")

export const editableFields = (
  { editable, input, redacted }: View,
  declared: ReadonlyMap<string, unknown>
): ReadonlyArray<Field> =>
  editable.map((name) => {
    const value = propertyOf(input, name)
    const starts = redacted.input.some(([key = name]) => key === name)
      ? "hidden"
      : value === undefined
        ? "absent"
        : "filled"
    const kind = KINDS[String(starts === "filled" ? typeof value : declaredType(declared.get(name)))] ?? "json"
    const text = starts !== "filled" ? "" : Predicate.isString(value) ? withPlainBreaks(value) : toVisibleJson(value, 2)
    return { name, kind, text, starts, hint: hintOf(declared.get(name)) }
  })

export const formName = (index: number): string => `field-${index}`

const ADVICE = {
  number: "Enter a number in digits, such as 1250 or 12.5, without separators.",
  boolean: "Choose true or false.",
  json: "This is not valid JSON. Put text in double quotes."
}

/** Only what the person changed. An emptied field that is not text is removed. */
export const readChanges = (
  fields: ReadonlyArray<Field>,
  form: URLSearchParams
): { changes: Record<string, unknown>; errors: Map<string, string> } => {
  const [changes, errors] = [new Map<string, unknown>(), new Map<string, string>()]
  for (const [index, { kind, name, text }] of fields.entries()) {
    const typed = withPlainBreaks(form.get(formName(index)) ?? text)
    // HTML cannot carry a NUL, so one comes back as U+FFFD from a field that was not touched.
    if (typed === text || typed === text.replaceAll("\0", "\ufffd")) continue
    if (kind === "text" || typed.trim() === "") changes.set(name, kind === "text" ? typed : undefined)
    else {
      const value = Result.getOrUndefined(Result.try((): unknown => JSON.parse(typed)))
      if (value !== undefined && (kind === "json" || typeof value === kind)) changes.set(name, value)
      else errors.set(name, ADVICE[kind])
    }
  }
  return { changes: Object.fromEntries(changes), errors }
}
