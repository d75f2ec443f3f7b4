/**
 * The exact thing that a person approves, and its digest.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as SchemaIssue from "effect/SchemaIssue"
import type { StandardSchemaV1 } from "effect/StandardSchema"
import type { ApprovalInvalidArgument } from "../core/ApprovalError.ts"
import { Argument } from "../core/internal/Check.ts"
import { sha256 } from "../core/internal/crypto.ts"
import * as Format from "../core/internal/Format.ts"
import { writePlainJson } from "../core/internal/plainJson.ts"
import { fromSchema, fromStandard } from "./internal/codec.ts"
import { makeExact } from "./internal/exact.ts"
import { Snapshot } from "./internal/Snapshot.ts"

export type { Snapshot }

/**
 * The SHA-256 digest of a JSON value in its RFC 8785 form, so key order makes no difference.
 *
 * Anything that JSON would drop or blur, such as a `Date`, `Map`, `bigint` or `NaN`, is refused. A property set to
 * `undefined` counts as absent. Hash the whole action: a digest of one short identifier can be guessed.
 *
 * @example
 * ```ts
 * import { Action } from "effect-approvals"
 *
 * const actionDigest = Action.digest({ refund: "A-1009", cents: 5000 })
 * ```
 */
export const digest = (json: unknown): Effect.Effect<string, ApprovalInvalidArgument> =>
  Effect.suspend(() => Argument.run(() => sha256(writePlainJson(json, "action"))))

/** A named action whose input has a schema. Made by {@link define}. */
export interface Action<A> {
  readonly name: string
  readonly description: string | undefined
  /** The top-level fields that a reviewer may change. */
  readonly editable: ReadonlyArray<string>
  /** A Standard Schema is wrapped in a Schema that only validates. */
  readonly schema: Schema.Codec<A, unknown>
  readonly isStandardSchema: boolean
  /** What is wrong with the definition, if anything is. Every use then fails with it. */
  readonly fault: ApprovalInvalidArgument | undefined
  /** The class of every input, or `undefined` if it depends on the input. */
  readonly fixedClass: string | undefined
  /** The label that selects a policy for this input. It is validated when a request opens. */
  actionClass(input: A): string
  /** The digest of the name and the input. */
  digest(input: A): Effect.Effect<string, ApprovalInvalidArgument>
  /** The digest, the JSON that it covers, and a copy of the input that was read back from that JSON. */
  snapshot(input: A): Effect.Effect<Snapshot<A>, ApprovalInvalidArgument>
  /** Reads a snapshot's `json` back. */
  decode(json: unknown): Effect.Effect<A, ApprovalInvalidArgument>
  /** Reads a model's raw arguments, with the schema's defaults and transformations. An unknown key is refused. */
  parse(raw: unknown): Effect.Effect<A, ApprovalInvalidArgument>
  /** JSON Schemas of the raw arguments (`input`) and the hashed JSON (`output`), where the schema can give them. */
  jsonSchemas(): { readonly input?: unknown; readonly output?: unknown }
}

/** An action of any input type. */
export type Any = Action<unknown>

export interface Options<A> {
  /** Selects the policy. By default the name in kebab case, so `send_email` and `sendEmail` give `send-email`. */
  readonly actionClass?: string | ((input: A) => string) | undefined
  /** What the action does, for reviewers. */
  readonly description?: string | undefined
  /** The top-level fields that a reviewer may change. By default none. */
  readonly editable?: ReadonlyArray<A extends unknown ? keyof A & string : never> | undefined
}

const toKebabCase = (name: string): string =>
  name
    .replaceAll(/(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[^A-Za-z0-9-]+/g, "-")
    .replace(/^-/, "")
    .toLowerCase()

const isEffectSchema = <A>(
  schema: Schema.Codec<A, unknown> | StandardSchemaV1<unknown, A>
): schema is Schema.Codec<A, unknown> => Schema.isSchema(schema)

/**
 * Defines an action. Its digest covers the name, and the JSON of the very value that a handler receives.
 *
 * An input must come back from that JSON equal to itself, or it is refused: nothing is dropped, adjusted or guessed.
 * With a Standard Schema, such as zod's, it must be plain JSON that validates to itself. Changing the name voids the
 * approvals that are outstanding. A bad definition fails when the action is first used.
 *
 * @example
 * ```ts
 * import { Schema } from "effect"
 * import { Action } from "effect-approvals"
 *
 * const Refund = Action.define("refund", Schema.Struct({ order: Schema.String, cents: Schema.Int }), {
 *   actionClass: ({ cents }) => (cents > 10_000 ? "large-refund" : "refund")
 * })
 * const actionDigest = Refund.digest({ order: "A-1009", cents: 5000 })
 * ```
 */
export const define: {
  <A>(name: string, schema: Schema.Codec<A, unknown>, options?: Options<NoInfer<A>>): Action<A>
  <A>(name: string, schema: StandardSchemaV1<unknown, A>, options?: Options<NoInfer<A>>): Action<A>
} = <A>(
  name: string,
  schema: Schema.Codec<A, unknown> | StandardSchemaV1<unknown, A>,
  options: Options<A> = {}
): Action<A> => {
  const prepared = Argument.run(() => {
    Argument.only(options, ["actionClass", "description", "editable"])
    writePlainJson(Argument.expect(Format.identifier, name, "name"), "name")
    const isUsable = Schema.isSchema(schema) || Predicate.hasProperty(schema, "~standard")
    if (!isUsable) Argument.refuse("invalid_options", "schema")
    return {
      actionClass: options.actionClass ?? toKebabCase(name),
      description: Argument.optional(Format.anyText, options.description, "description"),
      editable: Argument.list(Format.anyText, options.editable ?? [], "editable"),
      own: isEffectSchema(schema) ? schema : undefined,
      exact: makeExact(isEffectSchema(schema) ? fromSchema(schema) : fromStandard(schema), "input")
    }
  })
  const { actionClass = name, description, editable = [], exact, own } = Exit.isSuccess(prepared) ? prepared.value : {}

  const parse: Action<A>["parse"] = (raw) => Effect.flatMapEager(prepared, (ready) => ready.exact.parse(raw))
  const snapshot: Action<A>["snapshot"] = (input) =>
    Effect.flatMapEager(prepared, (ready) =>
      Effect.map(ready.exact.write(input), (written) => new Snapshot(name, written))
    )

  return {
    name,
    description,
    editable,
    schema:
      own ??
      Schema.declareConstructor<A, unknown>()(
        [],
        () => (raw) => Effect.mapError(parse(raw), ({ message }) => new SchemaIssue.InvalidValue({ message }))
      ),
    fault: Option.getOrUndefined(Exit.findErrorOption(prepared)),
    isStandardSchema: own === undefined,
    fixedClass: typeof actionClass === "function" ? undefined : actionClass,
    actionClass: typeof actionClass === "function" ? actionClass : () => actionClass,
    digest: (input) => Effect.map(snapshot(input), (taken) => taken.digest),
    snapshot,
    decode: (json) => Effect.flatMapEager(prepared, (ready) => ready.exact.decode(json)),
    parse,
    jsonSchemas: () => exact?.jsonSchemas() ?? {}
  }
}
