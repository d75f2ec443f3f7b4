/**
 * The exact thing that a person approves, and its digest.
 *
 * @module
 */
import canonicalize from "canonicalize"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Schema from "effect/Schema"
import type { ApprovalInvalidArgument } from "./errors/structural.ts"
import { makeEncode } from "./internal/action/encode.ts"
import { Argument } from "./internal/Check.ts"
import { domainDigest, sha256 } from "./internal/crypto.ts"
import * as Format from "./internal/Format.ts"
import { writePlainJson } from "./internal/plainJson.ts"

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
  Effect.suspend(() => Argument.run(() => sha256(writePlainJson(json, "action", canonicalize))))

/** A named action whose input has a Schema. Made by {@link define}. */
export interface Action<A> {
  readonly name: string
  readonly schema: Schema.Codec<A, unknown>
  /** The label that selects a quorum policy for this input. It is validated when a request opens. */
  readonly actionClass: (input: A) => string
  /** The digest of the name and the input. */
  readonly digest: (input: A) => Effect.Effect<string, ApprovalInvalidArgument>
  /** The digest, and a copy of the input that holds exactly what the digest covers. Show reviewers this copy. */
  readonly snapshot: (input: A) => Effect.Effect<Snapshot<A>, ApprovalInvalidArgument>
}

/** An input, decoded again from the JSON that `digest` covers. */
export interface Snapshot<A> {
  readonly digest: string
  readonly input: A
}

/**
 * Defines an action. Its digest covers the name and the input as the schema encodes it to JSON.
 *
 * Properties outside the schema are dropped, from the digest and from what a handler receives. An input that JSON
 * would turn into something else, such as `"7"` under a union of `BigInt` and `String`, is refused.
 *
 * The class defaults to the name. Changing the name, or how the schema encodes, voids the approvals that are outstanding.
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
export const define = <A>(
  name: string,
  schema: Schema.Codec<A, unknown>,
  options?: { readonly actionClass?: string | ((input: A) => string) | undefined }
): Action<A> => {
  const prepared = Argument.run(() => ({
    nameJson: writePlainJson(Argument.expect(Format.identifier, name, "name"), "name", canonicalize),
    actionClass: options?.actionClass ?? name,
    encode: makeEncode(schema)
  }))
  // A bad definition is reported when it is used, since `snapshot` then fails.
  const actionClass = Exit.isSuccess(prepared) ? prepared.value.actionClass : name

  const snapshot: Action<A>["snapshot"] = (input) =>
    Effect.flatMap(prepared, ({ encode, nameJson }) =>
      Effect.map(encode(input), ({ copy, json }) => ({
        // The two keys are already in RFC 8785 order.
        digest: domainDigest("effect-approvals.action.v1", `{"action":${nameJson},"input":${json}}`),
        input: copy
      }))
    )

  return {
    name,
    schema,
    actionClass: typeof actionClass === "function" ? actionClass : () => actionClass,
    digest: (input) => Effect.map(snapshot(input), (taken) => taken.digest),
    snapshot
  }
}
