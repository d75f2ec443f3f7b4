/** Which request a proposal gets under its key, and edits. */
import {
  ApprovalInvalidArgument,
  type ApprovalNotAllowed,
  ApprovalRequestKeyConflict
} from "../../../core/ApprovalError.ts"
import { isAttainable } from "../../../quorum/internal/tally.ts"
import { type ApprovalRequest, request as requestFormat } from "../requestFormat.ts"
import { asOfNow, type Decision, emit, recount } from "./Decision.ts"
import type { Opened } from "./events.ts"
import type { Facts } from "./Facts.ts"
import { notAllowed } from "./notAllowed.ts"
import { bindingOf } from "./standing.ts"
import { hasStarted, isOpen, type KeyState, liveVersionOf, newRecord, type RequestRecord } from "./state.ts"

const MAX_REQUESTS_PER_KEY = 10

/** A request that is not yet pinned to a policy. */
export interface Draft extends Pick<Opened, "action" | "hasKey" | "hasRedacted" | "replaces"> {
  readonly request: Omit<ApprovalRequest, "policyDigest">
}

export interface Proposal extends Draft {
  /** Every pseudonym that the requester and the person they act for have had, under any of the ledger's secrets. */
  readonly aliases: {
    readonly requester: ReadonlyArray<string>
    readonly onBehalfOf: ReadonlyArray<string | undefined>
  }
  /** `unanswered` asks again only after an expiry or an abandonment. */
  readonly again: boolean | "unanswered"
}

export type DraftRefusal = ApprovalInvalidArgument | ApprovalNotAllowed

/** A refusal that concerns no stored request. */
export interface Refused<E> {
  readonly record?: undefined
  readonly changes: Decision["changes"]
  readonly refusal: E
}

export const create = (
  earlier: KeyState,
  { request: unpinned, ...draft }: Draft,
  facts: Facts
): Decision | Refused<DraftRefusal> => {
  const refused = (refusal: DraftRefusal) => ({ changes: [], refusal })
  const unknownClass = () =>
    refused(new ApprovalInvalidArgument({ code: "unknown_action_class", field: "action_class" }))
  const policy = facts.policyOf(unpinned.actionClass)
  if (policy === undefined) return unknownClass()
  if (earlier.length >= MAX_REQUESTS_PER_KEY) return refused(notAllowed("TooManyRequests"))

  const request = { ...unpinned, policyDigest: policy.digest }
  const { action, hasKey, hasRedacted, replaces } = draft
  const text = requestFormat.write(request)
  const event: Opened = {
    event: "opened",
    at: facts.now,
    by: request.requester,
    role: request.requesterRole,
    text,
    policy,
    hasKey,
    hasRedacted,
    action,
    replaces
  }
  const record = newRecord(earlier, request, event)

  const { delaySeconds, lacksPolicy, policies } = bindingOf(record, facts.policyOf)
  if (lacksPolicy) return unknownClass()
  if (!policies.every((one) => isAttainable(one, request.requesterRole))) return refused(notAllowed("NeverApprovable"))
  if (!(facts.now + delaySeconds < request.expiresAt)) return refused(notAllowed("DelayOutlastsRequest"))
  return recount({ record, changes: [{ id: request.id, event, request }] }, facts)
}

const deniedWith = (state: KeyState, actionDigest: string): RequestRecord | undefined =>
  state.find(
    (record) => record.request.actionDigest === actionDigest && liveVersionOf(state, record).state === "denied"
  )

export const open = (
  stored: KeyState,
  proposal: Proposal,
  facts: Facts
): Decision | Refused<DraftRefusal | ApprovalRequestKeyConflict> => {
  const last = stored.at(-1)
  if (last === undefined) return create([], proposal, facts)
  const { changes, record: latest } = asOfNow(last, facts)
  const state = stored.with(-1, latest)
  const conflict = () => ({ changes, refusal: new ApprovalRequestKeyConflict() })
  // Without a key, only an id that was made twice can lead here.
  if (!proposal.hasKey) return conflict()

  const { actionDigest, requesterRole } = proposal.request
  const own = state
    .filter(
      ({ request }) =>
        request.actionDigest === actionDigest &&
        request.requesterRole === requesterRole &&
        proposal.aliases.requester.includes(request.requester) &&
        proposal.aliases.onBehalfOf.includes(request.onBehalfOf)
    )
    .map((record) => liveVersionOf(state, record))
  const giveOrConflict = (record: RequestRecord | undefined) => (record ? { record, changes } : conflict())

  if (deniedWith(state, actionDigest)) return giveOrConflict(own.find((record) => record.state === "denied"))
  if (isOpen(latest.state) || hasStarted(latest.state)) return giveOrConflict(own.find((record) => record === latest))
  const ended = own.at(-1)
  const wasUnanswered = ended?.state === "expired" || ended?.cause === "abandoned"
  const asksAgain = proposal.again === "unanswered" ? wasUnanswered : proposal.again
  if (ended && !asksAgain) return { record: ended, changes }
  const created = create(state, proposal, facts)
  return { ...created, changes: [...changes, ...created.changes] }
}

/** Cancels the open request, which is the last under its key, in favour of a new one that has no approval yet. */
export const replace = (
  state: KeyState,
  old: RequestRecord,
  draft: Draft,
  by: string,
  facts: Facts
): Decision | Refused<DraftRefusal> => {
  const created = create(state, draft, facts)
  if (created.record === undefined) return created
  // Only now, so that a full key cannot be used to test guesses of a denied input.
  if (deniedWith(state, draft.request.actionDigest)) return { changes: [], refusal: notAllowed("InputWasDenied") }
  const cancelled = emit(
    { record: old, changes: [] },
    { event: "cancelled", at: facts.now, cause: "replaced", by, replacedBy: draft.request.id }
  )
  return { ...created, changes: [...cancelled.changes, ...created.changes] }
}
