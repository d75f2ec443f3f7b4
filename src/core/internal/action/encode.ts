/** Turns a defined action's input into the one JSON text that is hashed, and the copy that a handler gets. */
import canonicalize from "canonicalize"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { ApprovalInvalidArgument } from "../../errors/structural.ts"
import { Argument } from "../Check.ts"
import { MAX_JSON_BYTES, writePlainJson } from "../plainJson.ts"
import { withoutFalseNulls, withoutUndefined } from "./absence.ts"
import { likeness } from "./likeness.ts"
import { Position } from "./Position.ts"
import { leastSize } from "./values.ts"

export interface Encoded<A> {
  readonly json: string
  /** Decoded from `json`. */
  readonly copy: A
}

export type Encode<A> = (input: A) => Effect.Effect<Encoded<A>, ApprovalInvalidArgument>

const refusal = (code: ApprovalInvalidArgument["code"]): ApprovalInvalidArgument =>
  new ApprovalInvalidArgument({ code, field: "input" })

const write = (json: unknown): Effect.Effect<string, ApprovalInvalidArgument> =>
  Argument.run(() => writePlainJson(json, "input", canonicalize))

// A union takes its first member that fits. Refusing extra keys makes that the member with all of the input's keys.
const exactly = { onExcessProperty: "error" } as const

export const makeEncode = <A>(schema: Schema.Codec<A, unknown>): Encode<A> => {
  const codec = Schema.toCodecJson(schema)
  const fromJson = Schema.decodeUnknownEffect(codec, exactly)
  const encoderOf = (target: Schema.Codec<A, unknown>) => {
    const encode = Schema.encodeUnknownEffect(target)
    const encodeBestFit = (input: unknown) => Effect.catch(encode(input, exactly), () => encode(input))
    return (input: A) => Effect.catch(encodeBestFit(input), () => encodeBestFit(withoutUndefined(input)))
  }
  const [toJson, toEncoded] = [encoderOf(codec), encoderOf(schema)]

  const withCopy = (json: string): Effect.Effect<Encoded<A> & { readonly parsed: unknown }, Schema.SchemaError> => {
    const parsed: unknown = JSON.parse(json)
    return Effect.map(fromJson(parsed), (copy) => ({ json, copy, parsed }))
  }

  const roundTrip = Effect.fnUntraced(function* (input: A) {
    const value = yield* toJson(input)
    const json = yield* write(value)
    if (!json.includes(":null")) return yield* withCopy(json)
    // The JSON codec writes `undefined` as `null`, while `JSON.stringify` drops it. Dropping it here too keeps the
    // digest the same after the input has been sent to a reviewer. If the schema requires such a key, it stays `null`.
    const shorter = yield* write(withoutFalseNulls(value, yield* toEncoded(input)))
    return yield* Effect.catch(withCopy(shorter), () => withCopy(json))
  })

  const encode = Effect.fnUntraced(function* (input: A) {
    if (leastSize(input) > MAX_JSON_BYTES) return yield* refusal("json_too_large")
    const first = yield* roundTrip(input)
    const found = likeness(input, first.copy, Position.root(schema.ast, first.parsed))
    if (found === "blurred") return yield* refusal("ambiguous_input")
    if (found === "same") return first

    // Whoever holds the copy must get the same digest as whoever holds the input, so the settled form is hashed.
    const second = yield* roundTrip(first.copy)
    const isSettled = second.json === first.json || (yield* roundTrip(second.copy)).json === second.json
    return isSettled ? second : yield* refusal("ambiguous_input")
  })

  // A Schema failure can echo key names, and a throwing getter is a defect, so neither is passed on.
  // A RangeError is a recursive schema running out of stack.
  return (input) =>
    encode(input).pipe(
      Effect.catchTag("SchemaError", () => refusal("invalid_input")),
      Effect.catchDefect((defect) => refusal(defect instanceof RangeError ? "json_too_deep" : "invalid_input"))
    )
}
