/** The checks that a token passes, in the order that OpenMed runs them. */
import type { Clock } from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Failure from "../../core/ApprovalError.ts"
import { Argument } from "../../core/internal/Check.ts"
import { sha256, sha256Bytes } from "../../core/internal/crypto.ts"
import * as Format from "../../core/internal/Format.ts"
import { unixSeconds } from "../../core/internal/time.ts"
import { authenticate } from "../../keys/internal/authenticate.ts"
import { type ApprovalKey, fingerprintOf } from "../../keys/internal/Key.ts"
import { eagerLookupOf } from "../../keys/internal/lookup.ts"
import type * as KeyProvider from "../../keys/KeyProvider.ts"
import { eagerClaimOf } from "../../nonce/internal/claim.ts"
import type * as NonceStore from "../../nonce/NonceStore.ts"
import * as ApprovalReceipt from "../ApprovalReceipt.ts"
import type { Verified } from "./Authorization.ts"
import { parseToken } from "./Token.ts"
import type { Parsed } from "./tokenFormat.ts"
import { checkValidity, type Limits, type ValidityError } from "./validity.ts"

/** What the executor is about to do, and who must have approved it. Never take either from the token. */
export interface Expected {
  readonly actionDigest: string
  readonly reviewerRole: string
}

/** Every way in which a token can be refused. */
export type ConsumeError =
  | Failure.ApprovalMalformed
  | Failure.ApprovalLegacyTokenDisabled
  | Failure.ApprovalInvalidArgument
  | KeyProvider.LookupError
  | Failure.ApprovalInvalidSignature
  | Failure.ApprovalKeyRoleNotAllowed
  | ValidityError
  | NonceStore.ClaimError
  | Failure.ApprovalReplayed
  | Failure.ApprovalActionMismatch
  | Failure.ApprovalReviewerRoleMismatch

interface Verifier {
  readonly keys: KeyProvider.KeyProvider["Service"]
  readonly store: NonceStore.NonceStore["Service"]
  readonly limits: Limits
  readonly allowV1: boolean
  readonly legacyKeyId: string
}

type Outcome = Effect.Effect<Verified, ConsumeError>

/** A value that equals the token's has passed its format check already. */
const readExpected = (token: Parsed, { actionDigest, reviewerRole }: Expected): Expected => {
  if (actionDigest !== token.actionDigest) Argument.expect(Format.digest, actionDigest, "action_digest")
  if (reviewerRole !== token.reviewerRole) Argument.expect(Format.role, reviewerRole, "reviewer_role")
  return { actionDigest, reviewerRole }
}

/** The function that this gives may use the token up as soon as it is called, so call it inside a running Effect. */
export const makeConsume = ({
  allowV1,
  keys,
  legacyKeyId,
  limits,
  store
}: Verifier): ((input: unknown, expected: Expected, clock: Clock) => Outcome) => {
  const lookUp = eagerLookupOf(keys)
  const claim = eagerClaimOf(store)

  const claimAndCompare = (token: Parsed, expected: Expected, key: ApprovalKey, now: number): Outcome => {
    const refusal = authenticate(key, token, "token") ?? checkValidity(token, now, limits)
    if (refusal !== undefined) return refusal

    // Kept for the largest skew that any verifier may have, since a laxer one may share this store.
    const window = { expiresAt: token.expiresAt + Format.MAX_SKEW_SECONDS, now }
    // A v1 token does not say, so it is taken to be as old as it can be.
    const issuedAt = token.issuedAt ?? token.expiresAt - limits.maxLifetime
    // The claim comes before the comparisons, so a token cannot be tried against one action after another.
    return Effect.flatMapEager(claim(sha256Bytes(token.nonce), window, issuedAt), (isFirst): Outcome => {
      if (!isFirst) return new Failure.ApprovalReplayed()
      if (token.actionDigest !== expected.actionDigest) return new Failure.ApprovalActionMismatch()
      if (token.reviewerRole !== expected.reviewerRole) return new Failure.ApprovalReviewerRoleMismatch()
      return Effect.succeed({
        receipt: {
          actionDigest: expected.actionDigest,
          code: "approved",
          schemaVersion: ApprovalReceipt.VERSION,
          tokenDigest: sha256(token.text)
        },
        reviewerRole: expected.reviewerRole,
        keyId: token.keyId ?? legacyKeyId,
        keyFingerprint: fingerprintOf(key),
        consumedAt: now,
        expiresAt: token.expiresAt + limits.skew
      })
    })
  }

  return (input, given, clock) => {
    const token = parseToken(input, allowV1)
    if (Exit.isFailure(token)) return Exit.failCause(token.cause)
    const expected = Argument.run(() => readExpected(token.value, given))
    if (Exit.isFailure(expected)) return Exit.failCause(expected.cause)
    // The time is read after the key lookup, which may be slow.
    return Effect.flatMapEager(lookUp(token.value.keyId ?? legacyKeyId), (key) =>
      claimAndCompare(token.value, expected.value, key, unixSeconds(clock))
    )
  }
}
