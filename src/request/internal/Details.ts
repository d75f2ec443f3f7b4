/** A request with its content: the input, the people, their reasons and the result. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { type ApprovalStoreUnavailable, RequestState } from "../../core/ApprovalError.ts"
import * as Format from "../../core/internal/Format.ts"
import { readContent } from "./facts.ts"
import { pseudonym, requestId } from "./formats.ts"
import type { Ledger } from "./Ledger.ts"
import { CancelCause, type Event } from "./rules/events.ts"
import { isValid, standingOf } from "./rules/standing.ts"
import { hasEvent, isOpen, type RequestRecord, voteEventsOf } from "./rules/state.ts"
import { HistoryEvent, Status, statusOf, toHistory } from "./Status.ts"
import type { Seen } from "./steps.ts"
import { type Note, Paths } from "./store/content.ts"
import type { Stream } from "./store/rows.ts"
import { parseVote } from "./voteFormat.ts"

const { optional } = Schema

/** The `id` and the `name` are there if the ledger was told them, and has not erased them. */
export const Party = Schema.Struct({
  pseudonym: pseudonym.schema,
  id: optional(Schema.String),
  name: optional(Schema.String)
})
export type Party = typeof Party.Type

/** What a list shows of a request beside its status. */
export const Heading = Schema.Struct({
  /** The action's name. */
  action: optional(Schema.String),
  description: optional(Schema.String),
  requester: Party,
  onBehalfOf: optional(Party),
  /** From the context. It is the requester's own claim. */
  summary: optional(Schema.String),
  /** Its page, if the ledger has a `reviewUrl`. */
  url: optional(Schema.String)
})
export type Heading = typeof Heading.Type

export const Details = Schema.Struct({
  status: Status,
  ...Heading.fields,
  /** The JSON that the digest covers. */
  input: optional(Schema.Json),
  /** The input of the request that this one replaces. */
  editedFrom: optional(Schema.Json),
  context: optional(Schema.Record(Schema.String, Schema.Json)),
  result: optional(Schema.Json),
  /** Where those hold `Redacted` values. */
  redacted: Schema.Struct({ input: Paths, editedFrom: Paths, result: Paths }),
  /** The first denial's reason. */
  reason: optional(Schema.String),
  /** Every vote, in order of arrival. */
  votes: Schema.Array(
    Schema.Struct({
      ...Party.fields,
      decision: Schema.Literals(["approve", "deny"]),
      role: Format.role.schema,
      reason: optional(Schema.String),
      at: Format.timestamp.schema,
      isValid: Schema.Boolean
    })
  ),
  /** Who is still needed: `count` people, each with one of `roles`. */
  needs: Schema.Array(Schema.Struct({ roles: Schema.Array(Format.role.schema), count: Schema.Natural })),
  delaySeconds: Schema.Natural,
  history: Schema.Array(
    Schema.Struct({ ...HistoryEvent.fields, name: optional(Schema.String), reason: optional(Schema.String) })
  ),
  /** The requests before it under its key, oldest first. */
  earlier: Schema.Array(
    Schema.Struct({
      id: requestId.schema,
      state: RequestState,
      since: Format.timestamp.schema,
      cause: optional(CancelCause),
      reason: optional(Schema.String)
    })
  ),
  /** The latest request under its key, if this one ended and the agent asked again. */
  askedAgainAs: optional(requestId.schema),
  isErased: Schema.Boolean
})
export type Details = typeof Details.Type

const parsed = (text: string | undefined): Schema.Json | undefined =>
  text === undefined ? undefined : JSON.parse(text)

/** The person behind an event, and what they said. */
const saidIn = (note: Note | undefined): Pick<Party, "id" | "name"> & { readonly reason?: string } => {
  const vote = note?.vote === undefined ? undefined : parseVote(note.vote)
  const { name, reason } = vote && Exit.isSuccess(vote) ? vote.value : {}
  return { ...note?.by, ...(name && { name }), ...(reason && { reason }) }
}

const denialReason = (stream: Stream, { events }: RequestRecord): string | undefined =>
  events.flatMap((event) =>
    event.event === "denial_recorded" ? (saidIn(stream.contentOf(event).note).reason ?? []) : []
  )[0]

export const urlOf = ({ reviewUrl }: Ledger, id: string): string | undefined =>
  reviewUrl && `${reviewUrl}/requests/${id}`

const readHeading = (
  ledger: Ledger,
  { record: { opened, request }, stream }: Seen
): Heading & Pick<Details, "context"> => {
  const { note } = stream.contentOf(opened)
  const context: Details["context"] = note?.context === undefined ? undefined : JSON.parse(note.context)
  return {
    action: opened.action,
    description: note?.description,
    requester: { pseudonym: request.requester, ...note?.by },
    onBehalfOf: request.onBehalfOf === undefined ? undefined : { pseudonym: request.onBehalfOf, ...note?.onBehalfOf },
    summary: Predicate.isString(context?.summary) ? context.summary : undefined,
    url: urlOf(ledger, request.id),
    context
  }
}

/** It needs the notes loaded. */
export const headingOf = (ledger: Ledger, seen: Seen): Effect.Effect<Heading, ApprovalStoreUnavailable> =>
  readContent(() => {
    const { context: _, ...heading } = readHeading(ledger, seen)
    return heading
  })

const readDetails = (ledger: Ledger, seen: Seen): Details => {
  const { facts, record, stream } = seen
  const payloadOf = (event: Event | undefined) => event && stream.contentOf(event).payload
  const input = payloadOf(record.opened)
  const editedFrom = payloadOf(stream.requests.find(({ request }) => request.id === record.opened.replaces)?.opened)
  const result = payloadOf(record.events.find(({ event }) => event === "succeeded" || event === "late_succeeded"))
  const said = new Map(record.events.map((event) => [event, saidIn(stream.contentOf(event).note)]))
  const names = new Map(
    record.events.flatMap((event) =>
      "by" in event && said.get(event)?.id ? [[event.by, said.get(event)] as const] : []
    )
  )
  const { delaySeconds, state, tallies } = standingOf(record, facts)
  const latestId = stream.requests.at(-1)?.request.id
  const needs = new Map(tallies.flatMap((one) => one.needs).map((need) => [JSON.stringify(need), need]))
  return {
    status: statusOf(seen),
    ...readHeading(ledger, seen),
    input: parsed(input?.text),
    editedFrom: parsed(editedFrom?.text),
    result: parsed(result?.text),
    redacted: { input: input?.redacted ?? [], editedFrom: editedFrom?.redacted ?? [], result: result?.redacted ?? [] },
    reason: denialReason(stream, record),
    votes: voteEventsOf(record).map((event, index) => ({
      pseudonym: event.by,
      ...said.get(event),
      decision: event.event === "approval_recorded" ? "approve" : "deny",
      role: event.role,
      at: event.at,
      isValid: isValid(record, record.votes[index] ?? { ...event, isVoid: true }, facts)
    })),
    needs: isOpen(state) ? [...needs.values()] : [],
    delaySeconds,
    history: record.events.flatMap((event) =>
      toHistory(event).map((entry) => {
        const { id, name = id, reason } = { ...names.get(entry.by), reason: undefined, ...said.get(event) }
        return { ...entry, ...(name && { name }), ...(reason && { reason }) }
      })
    ),
    earlier: stream.requests
      .slice(
        0,
        stream.requests.findIndex(({ request }) => request.id === record.request.id)
      )
      .map((one) => ({
        id: one.request.id,
        state: one.state,
        since: one.since,
        cause: one.cause,
        reason: denialReason(stream, one)
      })),
    askedAgainAs: [record.request.id, record.replacedBy].includes(latestId) ? undefined : latestId,
    isErased: hasEvent(record, "erased")
  }
}

/** It needs everything loaded. */
export const detailsOf = (ledger: Ledger, seen: Seen): Effect.Effect<Details, ApprovalStoreUnavailable> =>
  readContent(() => readDetails(ledger, seen))
