/** The one rule: a value is written as JSON, and must come back from that JSON equal to itself. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { ApprovalInvalidArgument } from "../../core/ApprovalError.ts"
import { Flaw, type Path, RFC_8785, writeJson } from "../../core/internal/plainJson.ts"
import type { Codec } from "./codec.ts"
import { refusalOf } from "./refusal.ts"
import { differenceOf, survey } from "./values.ts"

export interface Written<A> {
  /** Canonical JSON. */
  readonly text: string
  /** Decoded from `text`. */
  readonly copy: A
  /** Where the value is `Redacted`. */
  readonly redacted: ReadonlyArray<Path>
}

export interface Exact<A> {
  readonly write: (value: unknown) => Effect.Effect<Written<A>, ApprovalInvalidArgument>
  readonly decode: (json: unknown) => Effect.Effect<A, ApprovalInvalidArgument>
  readonly parse: (raw: unknown) => Effect.Effect<A, ApprovalInvalidArgument>
  readonly jsonSchemas: () => { readonly input: unknown; readonly output: unknown }
}

const ENCODED = { ...RFC_8785, allowsEmptyInstances: true }

export const makeExact = <A>(codec: Codec<A>, field: string): Exact<A> => {
  const describe = (side: "input" | "output") => Result.getOrUndefined(Result.try(() => codec.describe(side)))
  let described: ReturnType<Exact<A>["jsonSchemas"]> | undefined
  const jsonSchemas = () => (described ??= { input: describe("input"), output: describe("output") })

  // Whatever else is thrown, by a getter or a check, may hold a value. A RangeError is the stack running out.
  const refuse = (cause: Cause.Cause<Flaw>): Effect.Effect<never, ApprovalInvalidArgument> => {
    const fault = Cause.squash(cause)
    const flaw =
      fault instanceof Flaw ? fault : new Flaw(fault instanceof RangeError ? "json_too_deep" : "invalid_input", [])
    return refusalOf(flaw, flaw.path.length > 0 ? jsonSchemas() : undefined, field)
  }
  const refusing =
    <B>(run: (value: unknown) => Effect.Effect<B, Flaw>) =>
    (value: unknown) =>
      Effect.catchCause(
        Effect.suspend(() => run(value)),
        refuse
      )

  const readBack = (value: unknown, text: string, redacted: ReadonlyArray<Path>): Effect.Effect<Written<A>, Flaw> =>
    Effect.flatMapEager(codec.fromJson(JSON.parse(text)), (copy) => {
      const path = differenceOf(value, copy)
      return path ? Effect.fail(new Flaw("ambiguous_input", path)) : Effect.succeed({ text, copy, redacted })
    })

  const writeEncoded = (value: unknown): Effect.Effect<Written<A>, Flaw> => {
    const { hasUndefined, redacted } = survey(value)
    const written = Effect.map(codec.toJson(value, hasUndefined), (json) => writeJson(json, ENCODED))
    return Effect.flatMap(written, (text) => readBack(value, text, redacted))
  }

  // Most inputs are their own JSON, and then need no encoded copy.
  const write = (value: unknown): Effect.Effect<Written<A>, Flaw> => {
    const text = Result.getOrUndefined(Result.try(() => writeJson(value, RFC_8785)))
    return text === undefined
      ? writeEncoded(value)
      : Effect.catchEager(readBack(value, text, []), () => writeEncoded(value))
  }

  return {
    write: refusing(write),
    decode: refusing((json) => (survey(json), codec.fromJson(json))),
    parse: refusing((raw) => {
      const { hasUndefined } = survey(raw)
      return codec.fromArguments(hasUndefined ? JSON.parse(writeJson(raw, RFC_8785)) : raw)
    }),
    jsonSchemas
  }
}
