import * as Predicate from "effect/Predicate"
import * as Check from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import { CapabilityInvalidGrant } from "../CapabilityError.ts"
import type * as Exit from "effect/Exit"

export const VERSION = "openmed.agent.capability_validity.v1"

export const Terms: Check.Check<CapabilityInvalidGrant["code"], CapabilityInvalidGrant> = Check.make(
  CapabilityInvalidGrant,
  "invalid_grant_type"
)

export const capabilityId = Format.text("invalid_capability_id", `capability:(?=[^/]{1,253}/)${Format.QUALIFIED_NAME}`)
export const audience = Format.text("invalid_audience", "[a-z0-9](?:[a-z0-9_.-]{0,126}[a-z0-9])?")
export const timestamp = Format.integer("timestamp_out_of_range", 0, 4_102_444_800)
const version = Format.oneOf("invalid_schema_version", [VERSION])

export const readTimestamp = (value: unknown, field: string): number =>
  Number.isInteger(value) ? Terms.expect(timestamp, value, field) : Terms.refuse("invalid_timestamp", field)

/** Times are Unix seconds. */
export interface Options {
  /** Such as `capability:org.example/summarize`. */
  readonly capabilityId: string
  /** The name of the service that the grant is for. */
  readonly audience: string
  readonly issuedAt: number
  /** Inclusive, unlike a token's expiry. */
  readonly expiresAt: number
  /** When the grant starts. By default, at `issuedAt`. */
  readonly notBefore?: number | null | undefined
  readonly schemaVersion?: string | undefined
}

/** A well-formed grant. It is not signed: verify where it came from before you make one. */
export class CapabilityGrant {
  readonly capabilityId: string
  readonly audience: string
  readonly issuedAt: number
  readonly expiresAt: number
  readonly notBefore: number | undefined
  // Makes the type nominal, and tells a grant from a look-alike at run time.
  readonly #isGrant = true

  static make(options: Options): Exit.Exit<CapabilityGrant, CapabilityInvalidGrant> {
    return Terms.run(() => new CapabilityGrant(options))
  }

  private constructor(options: Options) {
    Terms.optional(version, options.schemaVersion, "schema_version")
    this.capabilityId = Terms.expect(capabilityId, options.capabilityId, "capability_id")
    this.audience = Terms.expect(audience, options.audience, "audience")
    this.issuedAt = readTimestamp(options.issuedAt, "issued_at")
    this.expiresAt = readTimestamp(options.expiresAt, "expires_at")
    if (this.expiresAt <= this.issuedAt) Terms.refuse("expiry_not_after_issue", "expires_at")

    const notBefore = Predicate.isNullish(options.notBefore)
      ? undefined
      : readTimestamp(options.notBefore, "not_before")
    if (notBefore !== undefined && (notBefore < this.issuedAt || notBefore > this.expiresAt)) {
      Terms.refuse("not_before_out_of_window", "not_before")
    }
    this.notBefore = notBefore
    Object.freeze(this)
  }

  static is(this: void, value: unknown): value is CapabilityGrant {
    return Predicate.isObjectKeyword(value) && #isGrant in value && value.#isGrant
  }
}
