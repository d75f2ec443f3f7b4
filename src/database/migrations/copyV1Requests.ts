/** Rewrites each version 1 row as events. A row that cannot be read is kept as it was, and stays damaged by itself. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { sha256 } from "../../core/internal/crypto.ts"
import { type Fault, type RunAll, runOne } from "../Database.ts"
import { insertAll, type Row, sql, strictly } from "../sql.ts"

const Event = Schema.Struct({
  event: Schema.String,
  at: Schema.Int,
  by: Schema.optional(Schema.String),
  role: Schema.optional(Schema.String),
  keyId: Schema.optional(Schema.String)
})

const readDetails = Schema.decodeUnknownOption(
  Schema.fromJsonString(
    Schema.Struct({
      request: Schema.String,
      policy: Schema.Json,
      isAnnounced: Schema.Boolean,
      since: Schema.Int,
      votes: Schema.Array(Schema.Struct({ text: Schema.String, isVoid: Schema.Boolean })),
      history: Schema.NonEmptyArray(Event)
    })
  ),
  strictly
)

type Converted = typeof Event.Type & Readonly<Record<string, unknown>>

const STATE_AFTER: Readonly<Record<string, string>> = {
  opened: "pending",
  resolved_succeeded: "succeeded",
  resolved_failed: "failed",
  late_succeeded: "succeeded",
  ...Object.fromEntries(
    ["pending", "approved", "denied", "cancelled", "expired", "executing", "succeeded", "unknown"].map((s) => [s, s])
  )
}
const stateAfter = (events: ReadonlyArray<Converted>): string =>
  events.reduce((state, { event }) => STATE_AFTER[event] ?? state, "pending")

const toEvents = (row: Row): ReadonlyArray<Converted> | undefined => {
  const details = Option.getOrUndefined(readDetails(row.details))
  if (details === undefined) return undefined
  const votes: Array<{ readonly source: typeof Event.Type; isVoid: boolean }> = []

  const events = details.history.map((source): Converted => {
    const { at, by, event, keyId, role } = source
    if (event === "opened") {
      return { ...source, text: details.request, policy: details.policy, hasKey: Number(row.has_key) === 1 }
    }
    if (event === "approval_recorded" || event === "denial_recorded") {
      const text = details.votes[votes.push({ source, isVoid: false }) - 1]?.text ?? ""
      return { ...source, text, digest: sha256(text), issuedAt: Number(/"issued_at":(\d+)/.exec(text)?.[1]) }
    }
    if (event === "approval_voided" || event === "approval_restored") {
      const isVoid = event === "approval_voided"
      const vote = votes.findIndex(
        (one) => one.isVoid !== isVoid && one.source.by === by && one.source.role === role && one.source.keyId === keyId
      )
      Object.assign(votes[vote] ?? {}, { isVoid })
      return { ...source, vote }
    }
    if (event === "cancelled") return { ...source, cause: "requested" }
    // Version 1 called every error of a handler a failure, though the action may have happened.
    return event === "failed" ? { event: "unknown", at } : source
  })

  // A sweep set only the column.
  if (row.state === "expired" && stateAfter(events) !== "expired") {
    events.push({ event: "expired", at: Number(row.expires_at) })
  }
  if (details.isAnnounced) events.push({ event: "announced", at: details.since })
  const agrees = stateAfter(events) === row.state || (row.state === "failed" && events.some(isRun))
  return agrees && votes.length === details.votes.length ? events : undefined
}

const isRun = ({ event }: Converted): boolean => event === "executing"

const keyOf = (row: Row): string =>
  Buffer.from(String(row.idempotency_key).slice("sha256:".length), "hex").toString("base64url")

const convert = (row: Row) => {
  const events = toEvents(row)
  const state = events ? stateAfter(events) : row.state === "failed" ? "unknown" : String(row.state)
  const isOpen = state === "pending" || state === "approved"
  const [id, expiresAt] = [row.id, Number(row.expires_at)]
  const key = keyOf(row)
  const changedAt = events?.at(-1)?.at ?? 0
  const bodies = events?.map((event) => JSON.stringify(event)) ?? [String(row.details)]
  return {
    key: { digest: key, version: bodies.length },
    events: bodies.map((body, seq) => {
      const approver = events?.[seq]?.event === "approval_recorded" ? (events[seq].by ?? null) : null
      return { key_digest: key, seq, request_id: id, approver, open_until: approver && expiresAt, body }
    }),
    request: {
      id,
      key_digest: key,
      tenant: "",
      action_class: row.action_class,
      bucket: isOpen ? "open:" : state,
      events: bodies.length,
      opened_at: events?.[0]?.at ?? 0,
      changed_at: changedAt,
      expires_at: expiresAt,
      due_at: isOpen ? expiresAt : state === "executing" ? changedAt + 15 * 60 : null
    }
  }
}

/** Reads a table in order, a page at a time. */
const forEachPage = Effect.fnUntraced(function* (
  runAll: RunAll,
  [table, column, first]: readonly [string, string, unknown],
  copy: (rows: ReadonlyArray<Row>) => Effect.Effect<unknown, Fault>
) {
  const [from, by] = [sql.literal(table), sql.literal(column)]
  for (let after = first; ;) {
    const rows = yield* runOne(runAll, sql`SELECT * FROM ${from} WHERE ${by} > ${after} ORDER BY ${by} LIMIT 200`)
    if (rows.length === 0) return
    yield* copy(rows)
    after = rows.at(-1)?.[column]
  }
})

// Well under both engines' limits on parameters.
const insertInParts = (table: string, rows: ReadonlyArray<Row>) =>
  Array.from({ length: Math.ceil(rows.length / 1000) }, (_, part) =>
    insertAll(table, rows.slice(part * 1000, (part + 1) * 1000))
  ).flat()

export const copyRequests = Effect.fnUntraced(function* (runAll: RunAll): Effect.fn.Return<void, Fault> {
  yield* forEachPage(runAll, ["approval_requests", "position", 0], (rows) => {
    const converted = rows.map(convert)
    return runAll([
      ...insertAll(
        "approval_keys",
        converted.map(({ key }) => key)
      ),
      ...insertInParts(
        "approval_events",
        converted.flatMap(({ events }) => events)
      ),
      ...insertAll(
        "approval_ledger",
        converted.map(({ request }) => request)
      )
    ])
  })
  yield* forEachPage(runAll, ["approval_key_tombstones", "idempotency_key", ""], (rows) => {
    const tombstones = rows.map((row) => ({
      digest: keyOf(row),
      version: -1
    }))
    return runAll(insertAll("approval_keys", tombstones))
  })
  // Nobody knows when this database was made, so it refuses no credential for being older.
  yield* runAll([sql`INSERT INTO approval_settings VALUES ('created_at', '-Infinity')`])
})
