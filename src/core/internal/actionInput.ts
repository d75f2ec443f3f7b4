/** Encodes a defined action's input to the one JSON text that is hashed, and decodes that text for the handler. */
import canonicalize from "canonicalize"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { ApprovalInvalidArgument } from "../errors/structural.ts"
import { Argument } from "./Check.ts"
import { writePlainJson } from "./plainJson.ts"

export interface InputCodec<A> {
  readonly encode: (input: A) => Effect.Effect<string, ApprovalInvalidArgument>
  readonly decode: (text: string) => Effect.Effect<A, ApprovalInvalidArgument>
}

// A Schema failure can echo key names, and a throwing getter is a defect, so neither is passed on.
const orInvalidInput = <A>(run: () => Effect.Effect<A, unknown>): Effect.Effect<A, ApprovalInvalidArgument> =>
  Effect.catchCause(Effect.suspend(run), () => new ApprovalInvalidArgument({ code: "invalid_input", field: "input" }))

/** Removes each property of `json` that is `null` only because it is `undefined` in `source`. */
const withoutUndefined = (json: unknown, source: unknown): unknown => {
  if (Array.isArray(json) && Predicate.isIterable(source)) {
    const items = Array.from(source)
    return json.map((item: unknown, index) => withoutUndefined(item, items[index]))
  }
  if (!Predicate.isObject(json) || !Predicate.isObject(source)) return json
  return Object.fromEntries(
    Object.entries(json)
      .filter(([key, value]) => !(value === null && key in source && source[key] === undefined))
      .map(([key, value]) => [key, withoutUndefined(value, source[key])])
  )
}

const write = (json: unknown): Effect.Effect<string, ApprovalInvalidArgument> =>
  Argument.run(() => writePlainJson(json, "input", canonicalize))

export const inputCodec = <A>(schema: Schema.Codec<A, unknown>): InputCodec<A> => {
  const codec = Schema.toCodecJson(schema)
  const toJson = Schema.encodeEffect(codec)
  const fromJson = Schema.decodeUnknownEffect(codec)
  const toEncoded = Schema.encodeEffect(schema)

  const decode: InputCodec<A>["decode"] = (text) => orInvalidInput(() => fromJson(JSON.parse(text)))

  const encode = Effect.fnUntraced(function* (input: A) {
    const json = yield* orInvalidInput(() => toJson(input))
    const text = yield* write(json)
    if (!text.includes(":null")) return text

    // The JSON codec writes `undefined` as `null`, while `JSON.stringify` drops it. Dropping it here too keeps the
    // digest the same after the input has been sent to a reviewer. A key that the schema requires stays `null`.
    const source = yield* orInvalidInput(() => toEncoded(input))
    const shorter = yield* write(withoutUndefined(json, source))
    return shorter === text || (yield* Effect.isFailure(decode(shorter))) ? text : shorter
  })

  return { encode, decode }
}
