/**
 * Appends events, if their key is still at the version that the rule saw. Concurrent steps share a commit.
 *
 * The first round trip locks the keys' rows and moves their versions. The second writes for the winners, and commits.
 */
import * as Effect from "effect/Effect"
import type { ApprovalStoreUnavailable } from "../../../core/ApprovalError.ts"
import { batched } from "../../../database/batching.ts"
import { type Database, isOutage, type Transaction } from "../../../database/Database.ts"
import { insertAll, type Row, type Rows, type Sql, sql } from "../../../database/sql.ts"
import type { Facts } from "../rules/Facts.ts"
import { apply, type Change, type KeyState } from "../rules/state.ts"
import type { Secrets } from "../secrets.ts"
import type { Content } from "./content.ts"
import { countRevocations } from "./revocations.ts"
import { type Stream, toEventRow, toIndexRow } from "./rows.ts"

export interface Append {
  readonly stream: Stream
  readonly changes: ReadonlyArray<Change>
  readonly contentOf: (change: Change) => Content
  readonly facts: Facts
}

interface Write {
  readonly key: string
  readonly from: number
  readonly revocationsSeen: number
  readonly events: Rows
  readonly requests: ReadonlyArray<ReturnType<typeof toIndexRow> & { readonly earlierEvents: number }>
  readonly erasures: ReadonlyArray<Sql>
}

const prepare = (
  secrets: Secrets | undefined,
  { changes, contentOf, facts, stream }: Append,
  after: KeyState
): Write => {
  const { key, requests, version } = stream
  const find = (state: KeyState, id: string) => state.find(({ request }) => request.id === id)
  return {
    key,
    from: version,
    revocationsSeen: facts.revocations.count,
    events: changes.map((change, index) =>
      toEventRow(secrets, { key, seq: version + index }, change, {
        content: contentOf(change),
        expiresAt: find(after, change.id)?.request.expiresAt ?? 0
      })
    ),
    requests: after
      .filter(({ request }) => changes.some(({ id }) => id === request.id))
      .map((record) => ({
        ...toIndexRow(key, record, facts),
        earlierEvents: find(requests, record.request.id)?.events.length ?? 0
      })),
    erasures: changes
      .filter(({ event }) => event.event === "erased")
      .map(
        ({ id }) =>
          sql`UPDATE approval_events SET note = NULL, payload = NULL WHERE key_digest = ${key} AND request_id = ${id}`
      )
  }
}

const updating = (...columns: ReadonlyArray<string>): string =>
  `DO UPDATE SET ${columns.map((name) => `${name} = excluded.${name}`).join(", ")}`
const UPDATE_REQUEST = `ON CONFLICT (id) ${updating("bucket", "events", "changed_at", "due_at", "ready_at")}`
const UPDATE_OUTBOX = `ON CONFLICT (request_id) ${updating("events")}`

// Rows are always locked in order, so that overlapping batches cannot deadlock.
const sortedBy = <A>(items: Iterable<A>, keyOf: (item: A) => string): Array<A> =>
  [...items].sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1))

const claimVersions = ({ locks }: Database["Service"], writes: ReadonlyArray<Write>): ReadonlyArray<Sql> => {
  const old = writes.filter(({ from }) => from > 0)
  const fresh = writes
    .filter(({ from }) => from === 0)
    .map(({ events, key }) => ({ digest: key, version: events.length }))
  const moves = sql.csv(
    old.map(
      ({ events, from, key, revocationsSeen }) => sql`(${key}, ${from}, ${from + events.length}, ${revocationsSeen})`
    )
  )
  const lock = sql`SELECT 1 FROM approval_keys WHERE digest IN ${sql.in(old.map(({ key }) => key))} ORDER BY digest ${locks.forUpdate}`
  // Revocations bear only on requests that already exist. Under the shared lock, their count cannot move.
  const move = sql`
    UPDATE approval_keys SET version = moves.column3 FROM (VALUES ${moves}) AS moves
    WHERE digest = moves.column1 AND version = moves.column2 AND moves.column4 = (${countRevocations}) RETURNING digest`
  // An insert waits for another step's update of that key, so it comes before this step holds any row's lock.
  const insert = insertAll("approval_keys", fresh, "ON CONFLICT (digest) DO NOTHING RETURNING digest")
  return old.length === 0 ? insert : [...locks.shared, ...insert, ...(old.length > 1 ? [lock] : []), move]
}

/** Gives the stream with the changes, or `undefined` if another step or a revocation came first. */
export type Appender = (append: Append) => Effect.Effect<Stream | undefined, ApprovalStoreUnavailable>

export const makeAppender = (database: Database["Service"], secrets: Secrets | undefined): Appender => {
  const storedProfiles = new Set<string>()

  const statementsFor = (winners: ReadonlyArray<Write>): ReadonlyArray<Sql> => {
    const requests = winners.flatMap((write) => write.requests)
    const profiles = new Map<string, Row>()
    for (const { profile, row } of requests) {
      if (profile && !storedProfiles.has(row.bucket)) profiles.set(row.bucket, { bucket: row.bucket, body: profile })
    }
    // Only a ledger that keeps content can have a worker.
    const outbox = sortedBy(secrets ? requests : [], ({ row }) => row.id).map(({ earlierEvents, row }) => ({
      request_id: row.id,
      delivered: earlierEvents,
      events: row.events,
      failures: 0,
      due_at: 0
    }))
    const events = winners.flatMap((write) => write.events)
    return [
      ...winners.flatMap((write) => write.erasures),
      ...insertAll(
        "approval_profiles",
        sortedBy(profiles.values(), ({ bucket }) => String(bucket)),
        "ON CONFLICT (bucket) DO NOTHING"
      ),
      ...insertAll("approval_events", events),
      ...insertAll(
        "approval_ledger",
        requests.map(({ row }) => row),
        UPDATE_REQUEST
      ),
      ...insertAll("approval_outbox", outbox, UPDATE_OUTBOX)
    ]
  }

  const write = Effect.fnUntraced(function* (tx: Transaction, writes: ReadonlyArray<Write>) {
    // Of several steps on one key, the first is tried.
    const tried = new Map(writes.toReversed().map((one) => [one.key, one]))
    const rows = (yield* tx.runAll(
      claimVersions(
        database,
        sortedBy(tried.values(), ({ key }) => key)
      )
    )).flat()
    const won = new Set(rows.map(({ digest }) => digest))
    const winners = writes.filter((one) => won.has(one.key) && tried.get(one.key) === one)
    tx.atCommit(statementsFor(winners))
    return winners
  })

  const commit = (writes: ReadonlyArray<Write>): Effect.Effect<ReadonlyArray<Write>, ApprovalStoreUnavailable> =>
    database
      .transaction((tx) => write(tx, writes))
      .pipe(
        Effect.tap((winners) =>
          Effect.sync(() => winners.forEach((one) => one.requests.forEach(({ row }) => storedProfiles.add(row.bucket))))
        )
      )

  const enqueue = batched<Write, boolean, ApprovalStoreUnavailable>(
    database.concurrency,
    (writes) =>
      Effect.matchEffect(commit(writes), {
        onSuccess: (winners) => Effect.succeed((one: Write) => Effect.succeed(winners.includes(one))),
        // A damaged row must fail only its own step, so each then tries alone.
        onFailure: (error) =>
          isOutage(error)
            ? error
            : Effect.succeed((one: Write) => Effect.map(commit([one]), (winners) => winners.length > 0))
      }),
    64
  )

  return (append) =>
    Effect.suspend(() => {
      const { changes, stream } = append
      const requests = changes.reduce(apply, stream.requests)
      return Effect.map(enqueue(prepare(secrets, append, requests)), (hasWon) =>
        hasWon ? { ...stream, requests, version: stream.version + changes.length } : undefined
      )
    })
}
