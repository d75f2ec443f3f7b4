/** What the ledger tells of a request without any of its content. */
import * as Schema from "effect/Schema"
import { RequestState } from "../../core/ApprovalError.ts"
import * as Format from "../../core/internal/Format.ts"
import { pseudonym, requestId } from "./formats.ts"
import { request } from "./requestFormat.ts"
import { CancelCause, type Event } from "./rules/events.ts"
import { isValid, type Standing, standingOf } from "./rules/standing.ts"
import { hasEvent, isOpen } from "./rules/state.ts"
import type { Seen } from "./steps.ts"

const { optional } = Schema

export const Status = Schema.Struct({
  request: request.schema,
  state: RequestState,
  /** When it entered that state, in Unix seconds. */
  since: Format.timestamp.schema,
  /** One for each person: their denial, or else their latest valid approval. */
  votes: Schema.Array(
    Schema.Struct({
      decision: Schema.Literals(["approve", "deny"]),
      reviewer: pseudonym.schema,
      reviewerRole: Format.role.schema,
      keyId: Format.keyId.schema,
      issuedAt: Format.timestamp.schema
    })
  ),
  /** Both are of the policy that is furthest from being met. */
  approvedCount: Schema.Natural,
  requiredCount: Schema.Natural,
  /** The roles in which one more approval would count. Empty once the request is closed or has started. */
  openRoles: Schema.Array(Format.role.schema),
  /** What the handler gets. Use it to ask the other system whether the action happened. */
  idempotencyKey: Format.digest.schema,
  /** When a scheduled request may start, in Unix seconds. */
  notBefore: optional(Format.timestamp.schema),
  /** Why an open request cannot run: a class has no policy, or a worker's schema no longer gives its input. */
  blocked: optional(Schema.Literals(["no_policy", "action_mismatch"])),
  /** Why it was cancelled. */
  cause: optional(CancelCause),
  /** If it was edited: the request before it, and the last of those after it. */
  replaces: optional(requestId.schema),
  replacedBy: optional(requestId.schema)
})
export type Status = typeof Status.Type

export const HistoryEvent = Schema.Struct({
  /** The name of a state means that the request entered it. */
  event: Schema.Literals([
    ...RequestState.literals,
    "opened",
    "approval_recorded",
    "approval_voided",
    "approval_restored",
    "denial_recorded",
    "class_added",
    "blocked",
    "resolved_succeeded",
    "resolved_failed",
    "late_succeeded",
    "late_failed",
    "erased"
  ]),
  /** Unix seconds, by the clock of the host that recorded it. */
  at: Format.timestamp.schema,
  /** The pseudonym of the requester, reviewer or operator. */
  by: optional(pseudonym.schema),
  role: optional(Format.role.schema),
  keyId: optional(Format.keyId.schema),
  actionClass: optional(Format.actionClass.schema),
  /** Why it is blocked, or why it was cancelled without anyone asking for that. */
  cause: optional(Schema.Literals(["abandoned", "replaced", "action_mismatch"])),
  replacedBy: optional(requestId.schema)
})
export type HistoryEvent = typeof HistoryEvent.Type

/** Empty for the ledger's own bookkeeping. */
export const toHistory = (stored: Event): ReadonlyArray<HistoryEvent> => {
  const { at, event } = stored
  if (event === "announced" || event === "start_confirmed") return []
  return [
    {
      event,
      at,
      ...("by" in stored && stored.by && { by: stored.by }),
      ...("role" in stored && stored.role && { role: stored.role }),
      ...("keyId" in stored && { keyId: stored.keyId }),
      ...("actionClass" in stored && { actionClass: stored.actionClass }),
      ...("cause" in stored && stored.cause !== "requested" && { cause: stored.cause }),
      ...("replacedBy" in stored && stored.replacedBy && { replacedBy: stored.replacedBy })
    }
  ]
}

export const idempotencyKeyOf = (key: string): string => `sha256:${Buffer.from(key, "base64url").toString("hex")}`

const countsOf = ({ policies, tallies }: Standing): Pick<Status, "approvedCount" | "requiredCount"> =>
  policies
    .map(({ requiredCount }, index) => ({ requiredCount, approvedCount: tallies[index]?.counted.length ?? 0 }))
    .reduce((a, b) => {
      const [lackA, lackB] = [
        Math.max(0, a.requiredCount - a.approvedCount),
        Math.max(0, b.requiredCount - b.approvedCount)
      ]
      return lackB > lackA || (lackB === lackA && b.requiredCount > a.requiredCount) ? b : a
    })

export const statusOf = ({ facts, record, stream: { key } }: Seen): Status => {
  const standing = standingOf(record, facts)
  const { delaySeconds, lacksPolicy, quorumAt = 0, since, state, tallies } = standing
  const { cause, opened, replacedBy } = record
  const unmet = tallies.filter(({ satisfied }) => !satisfied)
  const openRoles =
    isOpen(state) && !lacksPolicy ? (unmet.length > 0 ? unmet : tallies).flatMap((one) => one.openRoles) : []
  const latest = new Map(record.votes.filter((vote) => isValid(record, vote, facts)).map((vote) => [vote.by, vote]))
  const blocked = lacksPolicy ? "no_policy" : hasEvent(record, "blocked") && "action_mismatch"
  return {
    request: record.request,
    state,
    since,
    votes: Array.from(latest.values(), ({ by, event, issuedAt, keyId, role }) => ({
      decision: event === "approval_recorded" ? "approve" : "deny",
      reviewer: by,
      reviewerRole: role,
      keyId,
      issuedAt
    })),
    ...countsOf(standing),
    openRoles: [...new Set(openRoles)].sort(),
    idempotencyKey: idempotencyKeyOf(key),
    ...(state === "scheduled" && { notBefore: quorumAt + delaySeconds }),
    ...(isOpen(state) && blocked && { blocked }),
    ...(cause && { cause }),
    ...(opened.replaces && { replaces: opened.replaces }),
    ...(replacedBy && { replacedBy })
  }
}
