/**
 * Holds the application's policies, and counts a set of authorizations against one.
 *
 * It keeps no state, so it cannot tell that an authorization was counted before. `QuorumStore` can.
 *
 * @module
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import type { ApprovalInvalidArgument, ApprovalInvalidConfiguration } from "../core/ApprovalError.ts"
import { Argument, Setting } from "../core/internal/Check.ts"
import * as Format from "../core/internal/Format.ts"
import { unixSeconds } from "../core/internal/time.ts"
import { decide, isLive, type Question, readSubmissionOrThrow } from "./internal/evidence.ts"
import { type Options, type QuorumPolicy, readPolicy } from "./internal/Policy.ts"
import type { QuorumDecision } from "./QuorumDecision.ts"

export interface EvaluateOptions extends Question {
  /** The token digests of approvals that were used elsewhere and must not count. */
  readonly replayedReceiptDigests?: ReadonlyArray<string> | ReadonlySet<string> | undefined
}

/** The service. Build it with {@link layer}. */
export class QuorumEvaluator extends Context.Service<
  QuorumEvaluator,
  {
    readonly policyOf: (actionClass: string) => QuorumPolicy | undefined
    readonly evaluate: (options: EvaluateOptions) => Effect.Effect<QuorumDecision, ApprovalInvalidArgument>
  }
>()("effect-approvals/QuorumEvaluator") {}

// Not any iterable: one that can be read only once would be empty when the Effect is run again.
const readReplayed = (digests: unknown): ReadonlySet<string> =>
  Array.isArray(digests) || Predicate.isSet(digests)
    ? new Set(Array.from(digests, (digest) => Argument.expect(Format.digest, digest, "token_digest")))
    : Argument.refuse("invalid_options", "replayed_receipt_digests")

const make = (given: ReadonlyArray<Options>): QuorumEvaluator["Service"] => {
  const policies = new Map<string, QuorumPolicy>()
  for (const options of given) {
    const policy = readPolicy(options)
    if (policies.has(policy.actionClass)) Setting.refuse("duplicate_action_class", "action_class")
    policies.set(policy.actionClass, policy)
  }
  const policyOf = (actionClass: string): QuorumPolicy | undefined => policies.get(actionClass)

  const evaluateAt = (options: EvaluateOptions, now: number): QuorumDecision => {
    const submission = readSubmissionOrThrow(policyOf, options)
    const replayed = readReplayed(options.replayedReceiptDigests ?? [])
    const live = submission.evidence.filter((evidence) => isLive(evidence, now) && !replayed.has(evidence.digest))
    return decide(submission, live)
  }

  return {
    policyOf,
    evaluate: (options) => Effect.clockWith((clock) => Argument.run(() => evaluateAt(options, unixSeconds(clock))))
  }
}

/**
 * An evaluator for these policies, one for each action class. An action of any other class is refused.
 *
 * @example
 * ```ts
 * import { QuorumEvaluator } from "effect-approvals"
 *
 * const Policies = QuorumEvaluator.layer([
 *   { actionClass: "refund", requiredCount: 2, allowedReviewerRoles: ["role:org.example/finance"], distinctRoles: false }
 * ])
 * ```
 */
export const layer = (policies: ReadonlyArray<Options>): Layer.Layer<QuorumEvaluator, ApprovalInvalidConfiguration> =>
  Layer.fresh(
    Layer.effect(
      QuorumEvaluator,
      Setting.run(() => make(policies))
    )
  )

/**
 * Counts the authorizations that are for this action, unexpired, and in an allowed role other than the requester's.
 *
 * Check `satisfied`: a quorum that is not met is a decision, not a failure.
 */
export const evaluate = (
  options: EvaluateOptions
): Effect.Effect<QuorumDecision, ApprovalInvalidArgument, QuorumEvaluator> =>
  QuorumEvaluator.use((evaluator) => evaluator.evaluate(options))
