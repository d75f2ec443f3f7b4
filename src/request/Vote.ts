/**
 * One person's signed answer to one request. Making a vote needs only an `ApprovalSigner`, and no database.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Schema from "effect/Schema"
import type { Action } from "../action/Action.ts"
import { ApprovalActionMismatch, type ApprovalInvalidArgument, type ApprovalMalformed } from "../core/ApprovalError.ts"
import { Argument } from "../core/internal/Check.ts"
import { Credential, reveal } from "../core/internal/Credential.ts"
import { sha256 } from "../core/internal/crypto.ts"
import * as Format from "../core/internal/Format.ts"
import { snapshotOf } from "../action/internal/snapshotOf.ts"
import { nowInSeconds } from "../core/internal/time.ts"
import type { Serialized } from "../core/internal/wire.ts"
import { wireSchema } from "../core/internal/wireSchema.ts"
import { ApprovalSigner, type SigningKeyError } from "../token/ApprovalSigner.ts"
import * as ApprovalRequest from "./ApprovalRequest.ts"
import { personName, pseudonym, reason } from "./internal/formats.ts"
import { type Claims, type ParsedVote, parseVote, signVote, vote } from "./internal/voteFormat.ts"

/** It prints as `<redacted>`; only `serialize` reveals it. The properties of a parsed vote are not verified. */
class Vote extends Credential {
  readonly decision: "approve" | "deny"
  readonly requestId: string
  readonly reviewer: string
  readonly reviewerRole: string
  readonly keyId: string
  /** The signer's time in Unix seconds, for the record only. */
  readonly issuedAt: number

  constructor(claims: ParsedVote) {
    super(claims.text)
    this.decision = claims.decision
    this.requestId = claims.requestId
    this.reviewer = claims.reviewer
    this.reviewerRole = claims.reviewerRole
    this.keyId = claims.keyId
    this.issuedAt = claims.issuedAt
  }
}

export type { Vote }

/** A vote, its JSON text, that text's UTF-8 bytes, or its plain object. */
export type Input = Vote | Serialized

export interface Voter {
  /** The pseudonym of the person whom you authenticated. */
  readonly reviewer: string
  /** A role that you checked they hold. */
  readonly reviewerRole: string
  /** Both are signed, and need a ledger with a secret. A reason is at most 2,000 characters. */
  readonly name?: string | undefined
  readonly reason?: string | undefined
}

export type VoteError = ApprovalMalformed | ApprovalInvalidArgument | ApprovalActionMismatch | SigningKeyError

type Cast = <A>(
  action: Action<A>,
  input: NoInfer<A>,
  request: ApprovalRequest.Input,
  voter: Voter
) => Effect.Effect<Vote, VoteError, ApprovalSigner>

const cast = (decision: Claims["decision"]): Cast =>
  Effect.fnUntraced(function* (action, input, given, voter) {
    const request = yield* ApprovalRequest.parse(given)
    const said = yield* Argument.run(() => ({
      reviewer: Argument.expect(
        pseudonym,
        Argument.only(voter, ["reviewer", "reviewerRole", "name", "reason"]).reviewer,
        "reviewer"
      ),
      name: Argument.optional(personName, voter.name, "name"),
      reason: Argument.optional(reason, voter.reason, "reason"),
      reviewerRole: Argument.expect(Format.role, voter.reviewerRole, "reviewer_role")
    }))
    // The reviewer saw `input`, not the digest, so the two must agree.
    if ((yield* snapshotOf(action, input)).digest !== request.actionDigest) return yield* new ApprovalActionMismatch()

    const signer = yield* ApprovalSigner
    const key = yield* signer.keyFor(said.reviewerRole)
    const claims: Claims = {
      decision,
      issuedAt: yield* nowInSeconds,
      keyId: signer.keyId,
      requestDigest: sha256(ApprovalRequest.serialize(request)),
      requestId: request.id,
      ...said
    }
    return new Vote(signVote(key, claims))
  })

/**
 * Signs an approval. Pass the very input that the reviewer was shown: it is refused if it is not the request's.
 *
 * @example
 * ```ts
 * import { Effect, Schema } from "effect"
 * import { Action, Vote } from "effect-approvals"
 *
 * const Refund = Action.define("refund", Schema.Struct({ cents: Schema.Int }))
 * const approve = (shown: { cents: number }, request: string, reviewer: string) =>
 *   Vote.approve(Refund, shown, request, { reviewer, reviewerRole: "role:org.example/finance" }).pipe(
 *     Effect.map(Vote.serialize)
 *   )
 * ```
 */
export const approve: Cast = cast("approve")

/** Signs a denial. One eligible denial ends the request, whatever approvals it has. */
export const deny: Cast = cast("deny")

/** The vote's canonical JSON text. `JSON.stringify(vote)` gives only `"<redacted>"`. */
export const serialize: (vote: Vote) => string = reveal

/** Checks a vote's format, but not its signature. `ApprovalLedger.submit` does both. */
export const parse = (input: Input): Effect.Effect<Vote, ApprovalMalformed> =>
  Effect.map(
    Effect.suspend(() => parseVote(input)),
    (parsed) => new Vote(parsed)
  )

/** A Schema between a vote and its JSON object. Encoding reveals the signature. */
export const schema: Schema.Codec<Vote, typeof vote.jsonSchema.Type> = wireSchema(vote.jsonSchema, {
  is: (value) => value instanceof Vote,
  parse,
  serialize
})
