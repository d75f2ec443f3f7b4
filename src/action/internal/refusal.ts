/** From a schema's complaint to an error that names the field and the cause, and never a value. */
import * as Predicate from "effect/Predicate"
import * as SchemaIssue from "effect/SchemaIssue"
import type { StandardSchemaV1 } from "effect/StandardSchema"
import { ApprovalInvalidArgument } from "../../core/ApprovalError.ts"
import { Flaw, type Path } from "../../core/internal/plainJson.ts"

export const UNKNOWN_KEY = "It has a key that the schema does not declare. Remove that key, or correct its name."

const toPath = (segments: StandardSchemaV1.Issue["path"] = []): Path =>
  segments
    .map((one) => (Predicate.isObject(one) ? one.key : one))
    .map((key) => (Predicate.isNumber(key) ? key : String(key)))

// A check's own message may quote the value, so only its fixed `expected` is used.
const format = SchemaIssue.makeFormatterStandardSchemaV1({
  checkHook: ({ filter }) => `Expected ${filter.annotations?.expected ?? "a value that passes the schema's check"}.`,
  leafHook: (leaf) => {
    if (leaf._tag === "InvalidType") return `${SchemaIssue.defaultLeafHook(leaf)}.`
    return leaf._tag === "UnexpectedKey" ? UNKNOWN_KEY : leaf._tag === "MissingKey" ? "It is missing." : ""
  }
})

export const flawOfIssue = (issue: SchemaIssue.Issue): Flaw => {
  const [first] = format(issue).issues
  const path = toPath(first?.path)
  return new Flaw(
    "invalid_input",
    first?.message === UNKNOWN_KEY ? path.slice(0, -1) : path,
    first?.message || undefined
  )
}

/** Its `message` may quote the value. These properties, where a library has them, come from the schema. */
export const flawOfStandardIssue = (issue: StandardSchemaV1.Issue | undefined): Flaw => {
  const facts = Object.entries(issue ?? {})
    .filter(([name]) => ["code", "expected", "minimum", "maximum", "format", "values"].includes(name))
    .map(([name, fact]) => `${name}: ${String(fact)}`)
  return new Flaw(
    "invalid_input",
    toPath(issue?.path),
    facts.length > 0 ? `The schema refused it (${facts.join(", ")}).` : undefined
  )
}

const declares = (jsonSchema: unknown, name: string): boolean =>
  Predicate.isObjectOrArray(jsonSchema) &&
  Object.entries(jsonSchema).some(
    ([keyword, inner]) =>
      (keyword === "properties" && Predicate.isObject(inner) && Object.hasOwn(inner, name)) || declares(inner, name)
  )

/** The path stops before the first key that no JSON Schema declares, since such a key is the user's data. */
export const refusalOf = (
  { code, path, problem }: Flaw,
  jsonSchemas: unknown,
  field: string
): ApprovalInvalidArgument => {
  const end = path.findIndex((key) => Predicate.isString(key) && !declares(jsonSchemas, key))
  return new ApprovalInvalidArgument({ code, field, path: end === -1 ? [...path] : path.slice(0, end), problem })
}
