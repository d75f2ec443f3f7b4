/** An entry as one row. Whatever is read back is decoded and checked. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { RequestState } from "../../core/ApprovalError.ts"
import * as Format from "../../core/internal/Format.ts"
import { type Fault, type Transaction, unavailable } from "../../database/Database.ts"
import { IntegerColumn } from "../../database/tables.ts"
import { digestOf, QuorumPolicy } from "../../quorum/internal/Policy.ts"
import * as ApprovalRequest from "../ApprovalRequest.ts"
import { type Entry, HistoryEvent } from "./Entry.ts"
import { expire } from "./transitions.ts"
import { parseVote } from "./voteFormat.ts"

const Details = Schema.Struct({
  request: Schema.String,
  policy: QuorumPolicy,
  isAnnounced: Schema.Boolean,
  since: Format.timestamp.schema,
  votes: Schema.Array(Schema.Struct({ text: Schema.String, isVoid: Schema.Boolean })),
  history: Schema.Array(HistoryEvent)
})

const decodeRow = Schema.decodeUnknownEffect(
  Schema.Struct({
    position: IntegerColumn,
    id: Schema.String,
    idempotency_key: Format.digest.schema,
    expires_at: IntegerColumn,
    has_key: IntegerColumn,
    state: RequestState,
    details: Schema.fromJsonString(Details)
  })
)

export interface StoredEntry extends Entry {
  /** The order of opening, which pages follow. */
  readonly position: number
}

export const readEntry = Effect.fnUntraced(
  function* (stored: unknown) {
    const { details, ...row } = yield* decodeRow(stored)
    const request = yield* ApprovalRequest.parse(details.request)
    const isConsistent =
      request.id === row.id && request.expiresAt === row.expires_at && request.policyDigest === digestOf(details.policy)
    if (!isConsistent) return yield* unavailable("Corrupt")
    const votes = yield* Effect.forEach(details.votes, ({ isVoid, text }) =>
      Effect.map(parseVote(text), (vote) => ({ ...vote, isVoid }))
    )
    const { idempotency_key: idempotencyKey, position, state } = row
    const entry: Entry = { ...details, request, votes, state, idempotencyKey, hasKey: row.has_key === 1 }
    // A sweep sets only the state, so the rest of the expiry is filled in here.
    const wasSwept = state === "expired" && entry.history.at(-1)?.event !== "expired"
    return { ...(wasSwept ? expire({ ...entry, state: "pending" }, Infinity) : entry), position } satisfies StoredEntry
  },
  Effect.mapError(() => unavailable("Corrupt"))
)

const writeDetails = ({ history, isAnnounced, policy, request, since, votes }: Entry): string =>
  JSON.stringify({
    request: ApprovalRequest.serialize(request),
    policy,
    isAnnounced,
    since,
    votes: votes.map(({ isVoid, text }) => ({ text, isVoid })),
    history
  } satisfies typeof Details.Type)

/** Says whether the entry was inserted, which it is not if its idempotency key is taken. */
export const insertEntry = ({ sql }: Transaction, entry: Entry): Effect.Effect<boolean, Fault> =>
  Effect.map(
    sql`
      INSERT INTO approval_requests (id, idempotency_key, action_class, expires_at, has_key, state, details)
      VALUES (${entry.request.id}, ${entry.idempotencyKey}, ${entry.request.actionClass}, ${entry.request.expiresAt},
        ${Number(entry.hasKey)}, ${entry.state}, ${writeDetails(entry)})
      ON CONFLICT (idempotency_key) DO NOTHING RETURNING id`,
    (rows) => rows.length === 1
  )

export const updateEntry = ({ sql }: Transaction, entry: Entry): Effect.Effect<unknown, Fault> =>
  sql`UPDATE approval_requests SET state = ${entry.state}, details = ${writeDetails(entry)} WHERE id = ${entry.request.id}`
