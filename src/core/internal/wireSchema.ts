import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as SchemaGetter from "effect/SchemaGetter"
import * as SchemaIssue from "effect/SchemaIssue"

/** A Schema between a document and its JSON object, built on its `parse` and `serialize` so that all three agree. */
export const wireSchema = <A, Json>(
  json: Schema.Codec<Json>,
  document: {
    readonly is: (value: unknown) => value is A
    readonly parse: (json: Json) => Effect.Effect<A, { readonly message: string }>
    readonly serialize: (value: A) => string
  }
): Schema.Codec<A, Json> => {
  const fromText = Schema.decodeEffect(Schema.fromJsonString(json))
  return json.pipe(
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
