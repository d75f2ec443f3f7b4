/**
 * Says whether a grant is usable at an instant. It checks lifetime and audience only: no signature and no policy.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as Format from "../core/internal/Format.ts"
import { unixSeconds } from "../core/internal/time.ts"
import { type CapabilityInvalidGrant, CapabilityNotValid, ReasonCode } from "./CapabilityError.ts"
import * as Grant from "./internal/Grant.ts"
import { type Conditions, verdict } from "./internal/verdict.ts"

export interface Options {
  readonly expectedAudience: string
  /** Unix seconds. By default, the `Clock`'s time. */
  readonly now?: number | undefined
  /** Widens both ends of the window: 0 to 300, by default 60. */
  readonly maxClockSkewSeconds?: number | undefined
  /** Rejects a grant that lives longer: 1 to 86,400, by default no limit. */
  readonly maxLifetimeSeconds?: number | null | undefined
}

/** A Schema between a report and its JSON object, whose fields are in OpenMed's declared order. */
export const schema = Schema.Struct({
  schemaVersion: Schema.Literal(Grant.VERSION),
  capabilityId: Grant.capabilityId.schema,
  audience: Grant.audience.schema,
  status: Schema.Literals(["valid", "not_yet_valid", "expired", "rejected"]),
  reasonCodes: Schema.Array(ReasonCode),
  evaluatedAt: Grant.timestamp.schema,
  /** Negative once the expiry has passed. */
  secondsUntilExpiry: Schema.Int
}).pipe(
  Schema.encodeKeys({
    schemaVersion: "schema_version",
    capabilityId: "capability_id",
    reasonCodes: "reason_codes",
    evaluatedAt: "evaluated_at",
    secondsUntilExpiry: "seconds_until_expiry"
  })
)

export type Report = typeof schema.Type

const { Terms } = Grant
const skewBound = Format.integer("bound_out_of_range", 0, Format.MAX_SKEW_SECONDS)
const lifetimeBound = Format.integer("bound_out_of_range", 0, Format.MAX_LIFETIME_SECONDS)

const readBound = (bound: typeof skewBound, value: unknown, field: string): number =>
  Number.isInteger(value) ? Terms.expect(bound, value, field) : Terms.refuse("invalid_bound", field)

const readMaxLifetime = (value: unknown): number => {
  if (Predicate.isNullish(value)) return Infinity
  const seconds = readBound(lifetimeBound, value, "max_lifetime_seconds")
  return seconds > 0 ? seconds : Terms.refuse("lifetime_bound_invalid", "max_lifetime_seconds")
}

const readConditions = (options: Partial<Options> | undefined, clockNow: number): Conditions => {
  const { expectedAudience, maxClockSkewSeconds = 60, maxLifetimeSeconds, now = clockNow } = options ?? {}
  return {
    now: Grant.readTimestamp(now, "now"),
    audience: Terms.expect(Grant.audience, expectedAudience, "expected_audience"),
    skew: readBound(skewBound, maxClockSkewSeconds, "max_clock_skew_seconds"),
    maxLifetime: readMaxLifetime(maxLifetimeSeconds)
  }
}

/** Gives a report whatever the verdict. To stop on anything but `valid`, use {@link requireValid}. */
export const check = (grant: Grant.CapabilityGrant, options: Options): Effect.Effect<Report, CapabilityInvalidGrant> =>
  Effect.clockWith((clock) =>
    Terms.run((): Report => {
      if (!Grant.CapabilityGrant.is(grant)) return Terms.refuse("invalid_grant_type", "grant")
      const conditions = readConditions(options, unixSeconds(clock))
      const { reasonCodes, status } = verdict(grant, conditions)
      return {
        schemaVersion: Grant.VERSION,
        capabilityId: grant.capabilityId,
        audience: grant.audience,
        status,
        reasonCodes,
        evaluatedAt: conditions.now,
        secondsUntilExpiry: grant.expiresAt - conditions.now
      }
    })
  )

/**
 * Like {@link check}, but fails unless the verdict is `valid`. In front of a gate, a bad grant costs no token.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { ApprovalVerifier, type CapabilityGrant, CapabilityValidity } from "effect-approvals"
 *
 * const gate = (grant: CapabilityGrant.CapabilityGrant, token: string, expected: ApprovalVerifier.Expected) =>
 *   CapabilityValidity.requireValid(grant, { expectedAudience: "billing" }).pipe(
 *     Effect.andThen(ApprovalVerifier.consume(token, expected))
 *   )
 * ```
 */
export const requireValid = (
  grant: Grant.CapabilityGrant,
  options: Options
): Effect.Effect<Report, CapabilityInvalidGrant | CapabilityNotValid> =>
  Effect.flatMap(check(grant, options), (report) =>
    report.status === "valid"
      ? Effect.succeed(report)
      : new CapabilityNotValid({ code: report.status, reasonCodes: report.reasonCodes })
  )

/** The report's canonical JSON text. Equal reports give equal bytes. */
export const serialize = (report: Report): string =>
  JSON.stringify({
    audience: report.audience,
    capability_id: report.capabilityId,
    evaluated_at: report.evaluatedAt,
    reason_codes: report.reasonCodes,
    schema_version: report.schemaVersion,
    seconds_until_expiry: report.secondsUntilExpiry,
    status: report.status
  })
