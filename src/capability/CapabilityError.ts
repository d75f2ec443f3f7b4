/**
 * The failures of capability checks. None holds a value that it was given.
 *
 * @module
 */
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"

const advice = {
  invalid_capability_id: 'A capability id looks like "capability:org.example/summarize", with an optional "@1.0.0".',
  invalid_audience: "An audience is a lower-case service name of up to 128 characters, not a URL.",
  invalid_timestamp: "A timestamp is a whole number of Unix seconds.",
  timestamp_out_of_range: "A timestamp is from 0 to 4,102,444,800. Check that it is in seconds.",
  expiry_not_after_issue: "A grant must expire after it is issued.",
  not_before_out_of_window: "notBefore must lie between issuedAt and expiresAt.",
  invalid_bound: "A bound is a whole number of seconds.",
  bound_out_of_range: "The skew is from 0 to 300, and the lifetime ceiling at most 86,400.",
  lifetime_bound_invalid: "A lifetime ceiling is at least 1. Leave it out for none.",
  invalid_grant_type: "A grant comes from CapabilityGrant.make.",
  invalid_schema_version: "The schema version is not one that this release reads."
}

/** A grant, or the terms that it is checked against, is malformed. */
export class CapabilityInvalidGrant extends Schema.TaggedError<CapabilityInvalidGrant>()("CapabilityInvalidGrant", {
  code: Schema.Literals(Record.keys(advice)),
  field: Schema.optional(Schema.String)
}) {
  override readonly message: string = `Invalid ${this.field ?? "grant"}. ${advice[this.code]}`
}

/** The findings of a check, in the order that a report lists them. */
export const ReasonCode = Schema.Literals([
  "audience_mismatch",
  "clock_skew_exceeded",
  "lifetime_exceeded",
  "grant_not_yet_valid",
  "grant_expired"
])
export type ReasonCode = typeof ReasonCode.Type

/** The grant is well-formed, but not usable now. `code` is the verdict. */
export class CapabilityNotValid extends Schema.TaggedError<CapabilityNotValid>()("CapabilityNotValid", {
  code: Schema.Literals(["not_yet_valid", "expired", "rejected"]),
  reasonCodes: Schema.Array(ReasonCode)
}) {
  override readonly message: string = `The grant is not usable (${this.reasonCodes.join(", ")}). Ask for a new one.`
}
