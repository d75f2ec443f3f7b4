/** Everything that the ledger keeps about one request. */
import * as Schema from "effect/Schema"
import type { RequestState } from "../../core/ApprovalError.ts"
import * as Format from "../../core/internal/Format.ts"
import type { QuorumPolicy } from "../../quorum/internal/Policy.ts"
import type { ApprovalRequest } from "../ApprovalRequest.ts"
import { pseudonym } from "./formats.ts"
import type { ParsedVote } from "./voteFormat.ts"

export const HistoryEvent = Schema.Struct({
  /** The name of a state means that the request entered it. */
  event: Schema.Literals([
    "opened",
    "approval_recorded",
    "approval_voided",
    "approval_restored",
    "denial_recorded",
    "pending",
    "approved",
    "denied",
    "cancelled",
    "expired",
    "executing",
    "succeeded",
    "failed",
    "resolved_succeeded",
    "resolved_failed",
    "late_succeeded",
    "late_failed"
  ]),
  /** Unix seconds, by the clock of the host that recorded it. */
  at: Format.timestamp.schema,
  /** The pseudonym of the requester, reviewer or operator. */
  by: Schema.optional(pseudonym.schema),
  role: Schema.optional(Format.role.schema),
  keyId: Schema.optional(Format.keyId.schema)
})
export type HistoryEvent = typeof HistoryEvent.Type

export interface StoredVote extends ParsedVote {
  /** Whether it failed its last check against the keys. */
  readonly isVoid: boolean
}

export interface Entry {
  readonly request: ApprovalRequest
  /** The rules that the request is pinned to. */
  readonly policy: QuorumPolicy
  readonly idempotencyKey: string
  readonly hasKey: boolean
  /** Whether a gated tool has told the application of it. */
  readonly isAnnounced: boolean
  readonly state: RequestState
  readonly since: number
  /** In order of arrival. */
  readonly votes: ReadonlyArray<StoredVote>
  readonly history: ReadonlyArray<HistoryEvent>
}
