/** Reads a key's events in one statement, which concurrent callers share. A damaged key fails by itself. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  ApprovalRequestPruned,
  type ApprovalStoreUnavailable,
  ApprovalUnknownRequest,
  RequestState
} from "../../../core/ApprovalError.ts"
import { batched } from "../../../database/batching.ts"
import { type Database, unavailable } from "../../../database/Database.ts"
import { type Rows, type Sql, sql } from "../../../database/sql.ts"
import type { Revocations } from "../rules/Facts.ts"
import type { Secrets } from "../secrets.ts"
import type { RevocationLog } from "./revocations.ts"
import { emptyStream, readStream, type Stream } from "./rows.ts"

/** How much content to read: none, the notes, those and the request's own input and result, or all under its key. */
export type Depth = "events" | "notes" | "payloads" | "everything"

export interface Loaded {
  readonly stream: Stream
  readonly revocations: Revocations
}

export type FindError = ApprovalUnknownRequest | ApprovalStoreUnavailable

export interface Loader {
  readonly byId: (id: string, depth: Depth) => Effect.Effect<Loaded, FindError>
  readonly byKey: (key: string) => Effect.Effect<Loaded, ApprovalRequestPruned | ApprovalStoreUnavailable>
}

/** The version of a key whose requests were pruned. */
export const PRUNED = -1

const COLUMNS = sql`e.seq, e.request_id, e.body`
const CONTENT: Record<Depth, Sql> = {
  events: sql``,
  notes: sql`, e.note`,
  payloads: sql`, e.note, CASE WHEN e.request_id = r.id THEN e.payload END AS payload`,
  everything: sql`, e.note, e.payload`
}

const isState = Schema.is(RequestState)

export const makeLoader = (database: Database["Service"], secrets: Secrets | undefined, log: RevocationLog): Loader => {
  const reader = (select: (targets: ReadonlyArray<string>) => Sql, maxBatch: number) =>
    batched<string, { rows: Rows; revocations: Revocations }, ApprovalStoreUnavailable>(
      database.concurrency,
      (targets) =>
        Effect.map(log.readWith([select([...new Set(targets)])]), ({ results: [rows = []], revocations }) => {
          const byTarget = Map.groupBy(rows, ({ target }) => target)
          return (target) => Effect.succeed({ rows: byTarget.get(target) ?? [], revocations })
        }),
      maxBatch
    )

  const idReader = (depth: Depth, maxBatch: number) =>
    reader(
      (ids) => sql`
        SELECT r.id AS target, r.key_digest AS digest, ${COLUMNS} ${CONTENT[depth]},
          (SELECT version FROM approval_keys k WHERE k.digest = r.key_digest) AS version
        FROM approval_ledger r LEFT JOIN approval_events e ON e.key_digest = r.key_digest
        WHERE r.id IN ${sql.in(ids)}`,
      maxBatch
    )
  // An input may be 16 MiB, so fewer of those are read at once.
  const readId = {
    events: idReader("events", 64),
    notes: idReader("notes", 64),
    payloads: idReader("payloads", 16),
    everything: idReader("everything", 4)
  }
  const readKey = reader(
    (keys) => sql`
      SELECT k.digest AS target, k.digest, k.version, k.final_state, ${COLUMNS} FROM approval_keys k
      LEFT JOIN approval_events e ON e.key_digest = k.digest WHERE k.digest IN ${sql.in(keys)}`,
    64
  )

  const decode = (rows: Rows, revocations: Revocations): Effect.Effect<Loaded, ApprovalStoreUnavailable> =>
    Effect.try({
      try: () => ({ stream: readStream(secrets, String(rows[0]?.digest), rows), revocations }),
      catch: () => unavailable("Corrupt")
    })

  return {
    byId: Effect.fnUntraced(function* (id, depth) {
      const { revocations, rows } = yield* readId[depth](id)
      return rows.length === 0 ? yield* new ApprovalUnknownRequest() : yield* decode(rows, revocations)
    }),
    byKey: Effect.fnUntraced(function* (key) {
      const { revocations, rows } = yield* readKey(key)
      const [first] = rows
      if (first === undefined) return { stream: emptyStream(key), revocations }
      if (Number(first.version) !== PRUNED) return yield* decode(rows, revocations)
      return yield* new ApprovalRequestPruned(isState(first.final_state) ? { state: first.final_state } : {})
    })
  }
}
