/** Between events and their rows. Whatever is read back is decoded strictly, and checked. */
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { sha256Url } from "../../../core/internal/crypto.ts"
import { type Row, type Rows, strictly } from "../../../database/sql.ts"
import { digestOf } from "../../../quorum/internal/Policy.ts"
import { parseRequest } from "../requestFormat.ts"
import { dueAt } from "../rules/Decision.ts"
import { Event, type Opened } from "../rules/events.ts"
import type { Facts } from "../rules/Facts.ts"
import { profileOf } from "../rules/Profile.ts"
import { repeatAtMillis } from "../rules/running.ts"
import { standingOf } from "../rules/standing.ts"
import { apply, type Change, isOpen, type KeyState, type RequestRecord } from "../rules/state.ts"
import type { Secrets } from "../secrets.ts"
import { type Content, Note, Payload } from "./content.ts"
import { seal, unseal } from "./sealing.ts"

/** Everything that is stored under one key. */
export interface Stream {
  /** The idempotency key, in base64url. */
  readonly key: string
  /** The number of its events. */
  readonly version: number
  readonly requests: KeyState
  /** As much of an event's content as was loaded. It throws if that is damaged. */
  readonly contentOf: (event: Event) => Content
}

/** Never depends on a secret. Written as JSON, so that no key, tenant or id can pass for another. */
export const keyOf = (
  name: { readonly id: string } | { readonly key: string; readonly tenant: string | undefined }
): string => sha256Url(`effect-approvals.idempotency.v1\0${JSON.stringify(name)}`)

export const emptyStream = (key: string): Stream => ({ key, version: 0, requests: [], contentOf: () => ({}) })

/** An open request's bucket is this and the digest of its profile. Any other's is its state. */
export const OPEN = "open:"

const placeOf = (key: string, seq: number, id: unknown, part: string): string => `${key}/${seq}/${String(id)}/${part}`

const decodeEvent = Schema.decodeUnknownSync(Event, strictly)
const decodeNote = Schema.decodeUnknownSync(Note, strictly)
const decodePayload = Schema.decodeUnknownSync(Payload, strictly)

const damaged = (): never => {
  throw new Error("A stored request is damaged")
}

const readOpened = (secrets: Secrets | undefined, key: string, row: Row, stored: Opened): Change => {
  const place = placeOf(key, Number(row.seq), row.request_id, `request/${stored.action}`)
  const text = stored.action === undefined ? stored.text : unseal(secrets, place, Buffer.from(stored.text, "base64"))
  const parsed = parseRequest(text)
  const request = Exit.isSuccess(parsed) ? parsed.value : damaged()
  const isPinned = request.policyDigest === digestOf(stored.policy) && request.policyDigest === stored.policy.digest
  return isPinned && request.id === row.request_id ? { id: request.id, request, event: { ...stored, text } } : damaged()
}

/** `rows` are the key's events, each with the key's version. It throws if any is damaged or missing. */
export const readStream = (secrets: Secrets | undefined, key: string, rows: Rows): Stream => {
  const rowOf = new Map<Event, Row>()
  let requests: KeyState = []
  for (const [seq, row] of rows.toSorted((a, b) => Number(a.seq) - Number(b.seq)).entries()) {
    if (Number(row.seq) !== seq || Number(row.version) !== rows.length) damaged()
    const event = decodeEvent(JSON.parse(String(row.body)))
    const change =
      event.event === "opened" ? readOpened(secrets, key, row, event) : { id: String(row.request_id), event }
    if (requests.some(({ request }) => request.id === change.id) === "request" in change) damaged()
    rowOf.set(change.event, row)
    requests = apply(requests, change)
  }

  const open = <A>(row: Row | undefined, part: "note" | "payload", decode: (json: unknown) => A): A | undefined => {
    const sealed = row?.[part]
    if (!row || !Predicate.isUint8Array(sealed)) return undefined
    return decode(JSON.parse(unseal(secrets, placeOf(key, Number(row.seq), row.request_id, part), sealed)))
  }
  return {
    key,
    version: rows.length,
    requests,
    contentOf: (event) => ({
      get note() {
        return open(rowOf.get(event), "note", decodeNote)
      },
      get payload() {
        return open(rowOf.get(event), "payload", decodePayload)
      }
    })
  }
}

export const toEventRow = (
  secrets: Secrets | undefined,
  { key, seq }: { readonly key: string; readonly seq: number },
  { event, id }: Change,
  { content, expiresAt }: { readonly content: Content; readonly expiresAt: number }
): Row => {
  const sealed = (part: string, text: string | undefined) =>
    secrets && text ? seal(secrets, placeOf(key, seq, id, part), text) : null
  const text = event.event === "opened" && sealed(`request/${event.action}`, event.text)?.toString("base64")
  const isApproval = event.event === "approval_recorded"
  return {
    key_digest: key,
    seq,
    request_id: id,
    approver: isApproval ? event.by : null,
    open_until: isApproval ? expiresAt : null,
    body: JSON.stringify(text ? { ...event, text } : event),
    note: sealed("note", JSON.stringify(content.note)),
    payload: sealed("payload", JSON.stringify(content.payload))
  }
}

/** From when a worker should look at it, before any delay is added. */
const readyAt = (record: RequestRecord, facts: Facts): number | undefined => {
  if (isOpen(record.state)) return standingOf(record, facts).quorumAt ?? record.votes.at(-1)?.at ?? record.opened.at
  const millis = repeatAtMillis(record, facts.now)
  return millis === undefined ? undefined : Math.floor(millis / 1000)
}

/** A request's row is only an index. No rule reads it. */
export const toIndexRow = (
  key: string,
  record: RequestRecord,
  facts: Facts
): { row: Row & { id: string; bucket: string }; profile: string | undefined } => {
  const { events, opened, request, state } = record
  const profile = isOpen(state) ? JSON.stringify(profileOf(record, facts)) : undefined
  const row = {
    id: request.id,
    key_digest: key,
    tenant: request.tenant ?? "",
    action_class: request.actionClass,
    bucket: isOpen(state) ? OPEN + (profile ? sha256Url(profile).slice(0, 22) : "") : state,
    events: events.length,
    opened_at: opened.at,
    changed_at: events.at(-1)?.at,
    expires_at: request.expiresAt,
    due_at: dueAt(record, facts.unknownAfterSeconds) ?? null,
    ready_at: readyAt(record, facts) ?? null
  }
  return { row, profile }
}
