/**
 * What an agent may use, at which service, and when. A grant holds no token, key, scope or arguments.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import type { CapabilityInvalidGrant } from "./CapabilityError.ts"
import { CapabilityGrant, type Options } from "./internal/Grant.ts"

export type { CapabilityGrant, Options }

/**
 * Validates a grant's form. `CapabilityValidity` says whether it is usable.
 *
 * @example
 * ```ts
 * import { CapabilityGrant } from "effect-approvals"
 *
 * const grant = CapabilityGrant.make({
 *   capabilityId: "capability:org.example/summarize",
 *   audience: "local-agent",
 *   issuedAt: 1_800_000_000,
 *   expiresAt: 1_800_003_600
 * })
 * ```
 */
export const make = (options: Options): Effect.Effect<CapabilityGrant, CapabilityInvalidGrant> =>
  Effect.suspend(() => CapabilityGrant.make(options))
