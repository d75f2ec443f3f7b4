import * as Exit from "effect/Exit"
import { ApprovalLegacyTokenDisabled, type ApprovalMalformed } from "../../core/ApprovalError.ts"
import { Received } from "../../core/internal/Check.ts"
import { Credential } from "../../core/internal/Credential.ts"
import { type Claims, type Parsed, read, type SchemaVersion } from "./tokenFormat.ts"

/**
 * A signed, single-use approval of one action. It prints as `<redacted>`; only `serialize` reveals it.
 *
 * The properties of a parsed token are not verified. Trust only what a verifier returns.
 */
export class ApprovalToken extends Credential {
  readonly schemaVersion: SchemaVersion
  readonly actionDigest: string
  readonly reviewerRole: string
  /** Unix seconds, exclusive. */
  readonly expiresAt: number
  /** `undefined` in a v1 token, like `keyId`. */
  readonly issuedAt: number | undefined
  readonly keyId: string | undefined

  constructor(claims: Claims, text: string) {
    super(text)
    this.schemaVersion = claims.schemaVersion
    this.actionDigest = claims.actionDigest
    this.reviewerRole = claims.reviewerRole
    this.expiresAt = claims.expiresAt
    this.issuedAt = claims.issuedAt
    this.keyId = claims.keyId
  }
}

const isParsedOrFailed = <E>(exit: Exit.Exit<Parsed | undefined, E>): exit is Exit.Exit<Parsed, E> =>
  Exit.isFailure(exit) || exit.value !== undefined

export const parseToken = (
  input: unknown,
  allowV1: boolean
): Exit.Exit<Parsed, ApprovalMalformed | ApprovalLegacyTokenDisabled> => {
  const parsed = Received.run(() => read(input, allowV1))
  return isParsedOrFailed(parsed) ? parsed : Exit.fail(new ApprovalLegacyTokenDisabled())
}
