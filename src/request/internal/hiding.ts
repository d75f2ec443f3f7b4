import type * as Schema from "effect/Schema"
import { REDACTED } from "../../core/internal/Credential.ts"
import type { Path } from "../../core/internal/plainJson.ts"
import type { Details } from "./Details.ts"

const isList = (json: Schema.Json): json is Schema.JsonArray => Array.isArray(json)

/** Where a schema writes a value in another shape, so that a path leads nowhere, the whole of that value is hidden. */
const hide = (json: Schema.Json, paths: ReadonlyArray<Path>): Schema.Json => {
  if (paths.length === 0) return json
  if (
    typeof json !== "object" ||
    json === null ||
    paths.some(([key]) => key === undefined || !Object.hasOwn(json, key))
  )
    return REDACTED
  const inner = Map.groupBy(paths, ([key]) => String(key))
  const hideIn = (value: Schema.Json, key: string | number) =>
    hide(value, inner.get(String(key))?.map((path) => path.slice(1)) ?? [])
  return isList(json)
    ? json.map(hideIn)
    : Object.fromEntries(Object.entries(json).map(([key, value]) => [key, hideIn(value, key)]))
}

/** For whatever is shown to a person or a model: each `Redacted` value becomes `<redacted>`. */
export const withoutRedacted = (details: Details): Details => {
  const shown = (part: keyof Details["redacted"]) => {
    const json = details[part]
    return json === undefined ? undefined : hide(json, details.redacted[part])
  }
  return { ...details, input: shown("input"), editedFrom: shown("editedFrom"), result: shown("result") }
}
