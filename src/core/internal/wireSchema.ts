import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as SchemaAST from "effect/SchemaAST"
import * as SchemaGetter from "effect/SchemaGetter"
import * as SchemaIssue from "effect/SchemaIssue"
import type { Fields } from "./wire.ts"

/** A Schema between a document and its JSON object, built on its `parse` and `serialize` so that all three agree. */
export const wireSchema = <A, Json extends Fields>(
  json: Schema.Codec<Json>,
  document: {
    readonly is: (value: unknown) => value is A
    readonly parse: (json: Json) => Effect.Effect<A, { readonly message: string }>
    readonly serialize: (value: A) => string
  }
): Schema.Codec<A, Json> => {
  // Unknown fields are let through to `parse`. Schema would drop them silently, or else echo their names.
  const anyOthers = Schema.Record(Schema.String, Schema.Unknown)
  const { ast } = json
  const open = SchemaAST.isObjects(ast)
    ? Schema.make<Schema.Codec<Json>>(Schema.StructWithRest(Schema.make<Schema.Struct<{}>>(ast), [anyOthers]).ast)
    : json
  const fromText = Schema.decodeEffect(Schema.fromJsonString(json))
  return open.pipe(
    Schema.decodeTo(Schema.declare(document.is), {
      decode: SchemaGetter.transformEffect((value: Json) =>
        Effect.mapError(document.parse(value), ({ message }) => new SchemaIssue.InvalidValue({ message }))
      ),
      encode: SchemaGetter.transformEffect((value: A) =>
        Effect.mapError(fromText(document.serialize(value)), ({ issue }) => issue)
      )
    })
  )
}
