/** A request's state is the fold of its events. */
import type { RequestState } from "../../../core/ApprovalError.ts"
import type { QuorumPolicy } from "../../../quorum/internal/Policy.ts"
import type { ApprovalRequest } from "../requestFormat.ts"
import type { CancelCause, Event, Opened, VoteRecorded } from "./events.ts"

export interface StoredVote extends VoteRecorded {
  /** Whether it failed its last recorded check. */
  readonly isVoid: boolean
}

export interface RequestRecord {
  readonly request: ApprovalRequest
  readonly opened: Opened
  /** The policy that it opened under, after those of the requests that it replaces. */
  readonly pinned: ReadonlyArray<QuorumPolicy>
  /** Its own class first. */
  readonly classes: ReadonlyArray<string>
  /** As last recorded. An open request's true state also depends on today's keys, revocations and policies. */
  readonly state: RequestState
  readonly since: number
  /** In order of arrival. */
  readonly votes: ReadonlyArray<StoredVote>
  readonly starts: ReadonlyArray<Extract<Event, { event: "executing" }>>
  readonly events: ReadonlyArray<Event>
  readonly cause?: CancelCause
  /** The last of its replacements. */
  readonly replacedBy?: string | undefined
}

/** The requests under one key, oldest first. Only the last can be open or have started. */
export type KeyState = ReadonlyArray<RequestRecord>

export type Change =
  | { readonly id: string; readonly event: Exclude<Event, Opened> }
  | { readonly id: string; readonly event: Opened; readonly request: ApprovalRequest }

export type OpenState = "pending" | "scheduled" | "approved"
export type StartedState = "executing" | "unknown" | "succeeded" | "failed"

export const isOpen = (state: RequestState): state is OpenState =>
  state === "pending" || state === "scheduled" || state === "approved"

export const hasStarted = (state: RequestState): state is StartedState =>
  state === "executing" || state === "unknown" || state === "succeeded" || state === "failed"

export const isFinished = (state: RequestState): boolean =>
  !isOpen(state) && state !== "executing" && state !== "unknown"

export const hasEvent = ({ events }: RequestRecord, ...names: ReadonlyArray<Event["event"]>): boolean =>
  events.some(({ event }) => names.includes(event))

/** The events behind `votes`, in the same order. */
export const voteEventsOf = ({ events }: RequestRecord): ReadonlyArray<VoteRecorded> =>
  events.filter((event) => "digest" in event)

/** The last of a request's replacements, or the request itself. */
export const liveVersionOf = (state: KeyState, record: RequestRecord): RequestRecord =>
  state.find(({ request }) => request.id === record.replacedBy) ?? record

/** A new request takes on every class of the earlier ones, so that neither asking again nor an edit sheds an approver. */
export const newRecord = (earlier: KeyState, request: ApprovalRequest, opened: Opened): RequestRecord => {
  const inherited = earlier.find((record) => record.request.id === opened.replaces)?.pinned ?? []
  return {
    request,
    opened,
    pinned: [...inherited.filter(({ digest }) => digest !== opened.policy.digest), opened.policy],
    classes: [...new Set([request.actionClass, ...earlier.flatMap(({ classes }) => classes)])],
    state: "pending",
    since: opened.at,
    votes: [],
    starts: [],
    events: [opened]
  }
}

const changedBy = (record: RequestRecord, event: Exclude<Event, Opened>): Partial<RequestRecord> => {
  const since = event.at
  switch (event.event) {
    case "approval_recorded":
    case "denial_recorded":
      return { votes: [...record.votes, { ...event, isVoid: false }] }
    case "approval_voided":
    case "approval_restored":
      return {
        votes: record.votes.map((vote, index) =>
          index === event.vote ? { ...vote, isVoid: event.event === "approval_voided" } : vote
        )
      }
    case "class_added":
      return { classes: [...record.classes, event.actionClass] }
    case "cancelled":
      return { state: "cancelled", since, cause: event.cause, replacedBy: event.replacedBy }
    case "executing":
      return { state: "executing", since, starts: [...record.starts, event] }
    case "resolved_succeeded":
    case "late_succeeded":
      return record.state === "succeeded" ? {} : { state: "succeeded", since }
    case "resolved_failed":
      return { state: "failed", since }
    case "announced":
    case "blocked":
    case "erased":
    case "late_failed":
    case "start_confirmed":
      return {}
    default:
      return { state: event.event, since }
  }
}

export const applyTo = (record: RequestRecord, event: Exclude<Event, Opened>): RequestRecord => ({
  ...record,
  ...changedBy(record, event),
  events: [...record.events, event]
})

export const apply = (state: KeyState, change: Change): KeyState => {
  const { event, id } = change
  if (!("request" in change))
    return state.map((record) => (record.request.id === id ? applyTo(record, change.event) : record))
  const isSuperseded = ({ replacedBy }: RequestRecord): boolean =>
    "replaces" in event && replacedBy !== undefined && replacedBy === event.replaces
  return [
    ...state.map((record) => (isSuperseded(record) ? { ...record, replacedBy: id } : record)),
    newRecord(state, change.request, change.event)
  ]
}
