import type { Action } from "../../action/Action.ts"
import { Argument } from "../../core/internal/Check.ts"
import { domainDigest } from "../../core/internal/crypto.ts"
import * as Format from "../../core/internal/Format.ts"
import { readMillis, type TimeSpan } from "../../core/internal/time.ts"
import type { QuorumPolicy } from "../../quorum/internal/Policy.ts"
import type { Entry } from "./Entry.ts"
import { pseudonym } from "./formats.ts"

export interface OpenOptions {
  /** The pseudonym of the person, or the agent, that asks. They cannot vote. */
  readonly requester: string
  /** Excludes everyone in this role too. Without it, a colleague in the requester's role may approve. */
  readonly requesterRole?: string | undefined
  /** From 1 second to 30 days. Execution must start within it. */
  readonly expiresIn: TimeSpan
  /** Your name for this one action, such as `refund/A-1009`, unique in the database. It makes `open` safe to retry. */
  readonly key?: string | undefined
}

const lifetime = Format.integer("invalid_expiry", 1, 30 * 86_400)

/** Call inside `Argument.run`. */
export const readActionClass = <A>(action: Action<A>, input: A): string =>
  Argument.expect(Format.actionClass, action.actionClass(input), "action_class")

/** Call inside `Argument.run`. */
export const newEntry = (
  { actionDigest, id, now, policy }: { id: string; actionDigest: string; policy: QuorumPolicy; now: number },
  options: OpenOptions
): Entry => {
  const requester = Argument.expect(pseudonym, options.requester, "requester")
  const requesterRole = Argument.optional(Format.role, options.requesterRole, "requester_role")
  const seconds = Math.floor(readMillis(Argument, options.expiresIn, "expires_in") / 1000)
  const expiresAt = Argument.expect(
    Format.timestamp,
    now + Argument.expect(lifetime, seconds, "expires_in"),
    "expires_at"
  )
  const key = Argument.optional(Format.identifier, options.key, "key")
  return {
    request: {
      id,
      actionClass: policy.actionClass,
      actionDigest,
      policyDigest: policy.digest,
      requester,
      ...(requesterRole === undefined ? {} : { requesterRole }),
      expiresAt
    },
    policy,
    // Written as JSON, so that a key can equal neither an id nor another key that UTF-8 would blur into it.
    idempotencyKey: domainDigest(
      "effect-approvals.idempotency.v1",
      JSON.stringify(key === undefined ? { id } : { key })
    ),
    hasKey: key !== undefined,
    isAnnounced: false,
    state: "pending",
    since: now,
    votes: [],
    history: [{ event: "opened", at: now, by: requester, role: requesterRole }]
  }
}
