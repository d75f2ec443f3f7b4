/**
 * How many approvals a class of action needs, and from which roles.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import type { ApprovalInvalidConfiguration } from "../core/ApprovalError.ts"
import { Setting } from "../core/internal/Check.ts"
import { type Options, type QuorumPolicy, readPolicy } from "./internal/Policy.ts"

export type { Options, QuorumPolicy }

/**
 * Validates a policy and gives it with its digest. One that can never be met is refused.
 *
 * `QuorumEvaluator.layer` takes the options directly, so call this only when you need the digest.
 *
 * @example
 * ```ts
 * import { QuorumPolicy } from "effect-approvals"
 *
 * const policy = QuorumPolicy.make({
 *   actionClass: "medication-order",
 *   requiredCount: 2,
 *   allowedReviewerRoles: ["role:org.example/clinician", "role:org.example/pharmacist"]
 * })
 * ```
 */
export const make = (options: Options): Effect.Effect<QuorumPolicy, ApprovalInvalidConfiguration> =>
  Effect.suspend(() => Setting.run(() => readPolicy(options)))
