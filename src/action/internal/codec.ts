/** An Effect Schema or a Standard Schema, as the few things that an action asks of either. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as SchemaIssue from "effect/SchemaIssue"
import * as SchemaParser from "effect/SchemaParser"
import type { StandardSchemaV1 } from "effect/StandardSchema"
import { Flaw } from "../../core/internal/plainJson.ts"
import { flawOfIssue, flawOfStandardIssue, UNKNOWN_KEY } from "./refusal.ts"
import { withoutUndefined } from "./values.ts"

export interface Codec<A> {
  readonly toJson: (input: unknown, hasUndefined: boolean) => Effect.Effect<unknown, Flaw>
  readonly fromJson: (json: unknown) => Effect.Effect<A, Flaw>
  /** Reads a model's raw arguments, with the schema's defaults and transformations. */
  readonly fromArguments: (raw: unknown) => Effect.Effect<A, Flaw>
  /** JSON Schemas of the arguments and of the hashed JSON. It throws if the schema cannot say. */
  readonly describe: (side: "input" | "output") => unknown
}

// A union takes its first member that fits. Refusing extra keys makes that the member with all of the input's keys.
const exactly = { onExcessProperty: "error" } as const

/** Puts back each dropped key that the schema turned out to require. Says whether there was one. */
const restoreRequired = (
  issue: SchemaIssue.Issue,
  dropped: Map<unknown, Array<PropertyKey>>,
  owner?: unknown
): boolean => {
  if (issue._tag === "Pointer" && issue.issue._tag === "MissingKey") {
    const key = dropped.get(owner)?.find((name) => name === issue.path[0])
    return (
      key !== undefined && Predicate.isObject(owner) && !Object.hasOwn(owner, key) && Reflect.set(owner, key, undefined)
    )
  }
  const inner = "issues" in issue ? issue.issues : "issue" in issue ? [issue.issue] : []
  return inner.map((one) => restoreRequired(one, dropped, SchemaIssue.hasInput(issue) && issue.input)).includes(true)
}

export const fromSchema = <A>(schema: Schema.Codec<A, unknown>): Codec<A> => {
  const codec = Schema.toCodecJson(Schema.toType(schema))
  const encode = SchemaParser.encodeUnknownEffect(codec, exactly)
  const decode = SchemaParser.decodeUnknownEffect(codec, exactly)
  const parse = SchemaParser.decodeUnknownEffect(Schema.toCodecJson(schema), exactly)

  // Effect writes `undefined` as `null`, or refuses it. Here it is absent, unless the schema requires the key.
  const encodeBare = (bare: unknown, dropped: Map<unknown, Array<PropertyKey>>): ReturnType<typeof encode> =>
    Effect.catch(encode(bare, { errors: "all", reportInput: true }), (issue) =>
      restoreRequired(issue, dropped) ? encodeBare(bare, dropped) : encode(bare)
    )

  return {
    toJson: (input, hasUndefined) => {
      const dropped = new Map<unknown, Array<PropertyKey>>()
      const json = hasUndefined ? encodeBare(withoutUndefined(input, dropped), dropped) : encode(input)
      return Effect.mapErrorEager(json, flawOfIssue)
    },
    fromJson: (json) => Effect.mapErrorEager(decode(json), flawOfIssue),
    fromArguments: (raw) => Effect.mapErrorEager(parse(raw), flawOfIssue),
    describe: (side) => {
      const { definitions, schema: root } = Schema.toJsonSchemaDocument(side === "input" ? schema : codec, exactly)
      // A class or a named schema is written as a reference, where tools need the object itself.
      const named = definitions[String(root.$ref).replace("#/$defs/", "")]
      return { ...(named ?? root), ...(Object.keys(definitions).length > 0 && { $defs: definitions }) }
    }
  }
}

/** The path of an object that has lost a key with a value. Zod drops unknown keys in silence. */
const ownerOfLostKey = (raw: unknown, parsed: unknown): Flaw["path"] | undefined => {
  if (!Predicate.isObjectOrArray(raw) || !Predicate.isObjectOrArray(parsed)) return undefined
  for (const [key, value] of Object.entries(raw)) {
    if (value !== undefined && !Object.hasOwn(parsed, key)) return []
    const inside = ownerOfLostKey(value, Reflect.get(parsed, key))
    if (inside !== undefined) return [Array.isArray(raw) ? Number(key) : key, ...inside]
  }
  return undefined
}

export const fromStandard = <A>({ "~standard": standard }: StandardSchemaV1<unknown, A>): Codec<A> => {
  const validate = Effect.fnUntraced(function* (raw: unknown) {
    const answer = standard.validate(raw)
    const result = answer instanceof Promise ? yield* Effect.promise(() => answer) : answer
    if (result.issues !== undefined) return yield* Effect.fail(flawOfStandardIssue(result.issues[0]))
    const path = ownerOfLostKey(raw, result.value)
    return path === undefined ? result.value : yield* Effect.fail(new Flaw("invalid_input", path, UNKNOWN_KEY))
  })
  const converter = Predicate.hasProperty(standard, "jsonSchema") ? standard.jsonSchema : undefined
  return {
    toJson: Effect.succeed,
    fromJson: validate,
    fromArguments: validate,
    describe: () =>
      Predicate.hasProperty(converter, "input") && Predicate.isFunction(converter.input)
        ? converter.input({ target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } })
        : undefined
  }
}
