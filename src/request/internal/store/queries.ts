/** Finding requests through their index rows. What is found is a candidate, which the rules then judge. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { ApprovalStoreUnavailable } from "../../../core/ApprovalError.ts"
import { type Database, runOne } from "../../../database/Database.ts"
import { type Sql, sql, strictly } from "../../../database/sql.ts"
import { Profile } from "../rules/Profile.ts"
import { OPEN } from "./rows.ts"

type Query<A> = Effect.Effect<A, ApprovalStoreUnavailable>

/** Where a scan stands: the value of its sort column, and the request's place in the order of opening. */
export type Mark = readonly [sort: number, position: number]

export interface Hit {
  readonly id: string
  readonly mark: Mark
}

export interface Scan {
  /** Each has an index of its own to walk. Without them, the scan is of all requests. */
  readonly buckets: ReadonlyArray<string> | undefined
  readonly where: ReadonlyArray<Sql>
  readonly order: "oldest" | "newest" | "due_at" | "ready_at"
}

const select = ({ order, where }: Scan, bucket: string | undefined, after: Mark | undefined, limit: number): Sql => {
  const sort = order === "due_at" || order === "ready_at" ? order : undefined
  const [past, until, direction] = order === "newest" ? ["<", ">=", " DESC"] : [">", "<=", ""]
  const start = order === "newest" ? Number.MAX_SAFE_INTEGER : -1
  const [sortFrom = start, positionFrom = start] = after ?? []
  // A range of one bucket, and not an equality, leaves the planner no other index that gives this order.
  const keys: ReadonlyArray<readonly [string, unknown]> = [
    ...(bucket === undefined ? [] : [["bucket", bucket] as const]),
    ...(sort === undefined ? [] : [[sort, sortFrom] as const]),
    ["position", positionFrom]
  ]
  const conditions = [
    ...where,
    sql`(${sql.literal(keys.map(([name]) => name).join(", "))}) ${sql.literal(past)} ${sql.in(keys.map(([, value]) => value))}`,
    ...(bucket === undefined ? [] : [sql`bucket ${sql.literal(until)} ${bucket}`]),
    ...(sort === undefined ? [] : [sql.literal(`${sort} IS NOT NULL`)])
  ]
  return sql`
    SELECT id, position, ${sql.literal(sort ?? "0")} AS sort FROM approval_ledger WHERE ${sql.and(conditions)}
    ORDER BY ${sql.literal(keys.map(([name]) => name + direction).join(", "))} LIMIT ${limit}`
}

/** Steps through an index from one bucket to the next, whatever their sizes. */
const OPEN_BUCKETS = sql`
  WITH RECURSIVE found (bucket) AS (
    SELECT MIN(bucket) FROM approval_ledger WHERE bucket >= ${OPEN}
    UNION ALL
    SELECT (SELECT MIN(bucket) FROM approval_ledger WHERE bucket > found.bucket) FROM found WHERE bucket < 'open;'
  )`

/** Whether a worker has anything to do, in one cheap statement. */
const EARLIEST_TIMES = sql`
  ${OPEN_BUCKETS}
  SELECT bucket, (SELECT MIN(ready_at) FROM approval_ledger r WHERE r.bucket = found.bucket AND ready_at IS NOT NULL) AS at
    FROM found WHERE bucket < 'open;'
  UNION ALL SELECT 'unknown', MAX(ready_at) FROM approval_ledger WHERE bucket = 'unknown' AND ready_at IS NOT NULL
  UNION ALL SELECT 'due', MIN(due_at) FROM approval_ledger WHERE due_at IS NOT NULL
  UNION ALL SELECT 'outbox', MIN(due_at) FROM approval_outbox`

const decodeProfile = Schema.decodeUnknownOption(Schema.fromJsonString(Profile), strictly)

export interface OpenBucket {
  readonly bucket: string
  /** Without one, nothing is known of its requests until they are read. */
  readonly profile: Profile | undefined
}

export interface Queries {
  readonly scan: (scan: Scan, after: Mark | undefined, limit: number) => Query<ReadonlyArray<Hit>>
  readonly openBuckets: Query<ReadonlyArray<OpenBucket>>
  /** Each time is `Infinity` if there is nothing of its kind, and `lastRepeatAt` is then `-Infinity`. */
  readonly earliestTimes: Query<{
    readonly open: ReadonlyArray<OpenBucket & { readonly readyAt: number }>
    readonly lastRepeatAt: number
    readonly dueAt: number
    readonly deliveryAtMillis: number
  }>
  /** The open requests that these pseudonyms have approved. */
  readonly approvedBy: (pseudonyms: ReadonlyArray<string>, now: number) => Query<ReadonlyArray<string>>
  /** How many events each request has. One that was pruned is missing. */
  readonly eventCounts: (ids: ReadonlyArray<string>) => Query<ReadonlyMap<unknown, number>>
}

export const makeQueries = (database: Database["Service"]): Queries => {
  // A bucket's name is the digest of its profile, so what is kept here never goes stale.
  let profiles = new Map<string, Profile | undefined>()

  const withProfiles = Effect.fnUntraced(function* <A extends { readonly bucket: string }>(found: ReadonlyArray<A>) {
    if (profiles.size > 10_000) profiles = new Map()
    const known = profiles
    const unseen = found.filter(({ bucket }) => !known.has(bucket))
    const stored =
      unseen.length === 0
        ? []
        : yield* database.read(
            unseen.map(({ bucket }) => sql`SELECT body FROM approval_profiles WHERE bucket = ${bucket}`)
          )
    unseen.forEach(({ bucket }, index) =>
      known.set(bucket, Option.getOrUndefined(decodeProfile(stored[index]?.[0]?.body)))
    )
    return found.map((one) => ({ ...one, profile: known.get(one.bucket) }))
  })

  return {
    scan: (scan, after, limit) =>
      Effect.map(
        database.read((scan.buckets ?? [undefined]).map((bucket) => select(scan, bucket, after, limit))),
        (results) => {
          const sign = scan.order === "newest" ? -1 : 1
          const hits = results
            .flat()
            .map(({ id, position, sort }): Hit => ({ id: String(id), mark: [Number(sort), Number(position)] }))
          // A request can move from one bucket to another between two statements.
          const unique = [...new Map(hits.map((hit) => [hit.id, hit])).values()]
          return unique.sort((a, b) => sign * (a.mark[0] - b.mark[0] || a.mark[1] - b.mark[1])).slice(0, limit)
        }
      ),

    openBuckets: Effect.flatMap(
      runOne(database.read, sql`${OPEN_BUCKETS} SELECT bucket FROM found WHERE bucket < 'open;'`),
      (rows) => withProfiles(rows.map(({ bucket }) => ({ bucket: String(bucket) })))
    ),

    earliestTimes: Effect.gen(function* () {
      const rows = yield* runOne(database.read, EARLIEST_TIMES)
      const times = new Map(rows.filter(({ at }) => at !== null).map(({ at, bucket }) => [String(bucket), Number(at)]))
      const open = [...times]
        .filter(([bucket]) => bucket.startsWith(OPEN))
        .map(([bucket, readyAt]) => ({ bucket, readyAt }))
      return {
        open: yield* withProfiles(open),
        lastRepeatAt: times.get("unknown") ?? -Infinity,
        dueAt: times.get("due") ?? Infinity,
        deliveryAtMillis: times.get("outbox") ?? Infinity
      }
    }),

    approvedBy: (pseudonyms, now) =>
      Effect.map(
        runOne(
          database.read,
          sql`SELECT DISTINCT request_id FROM approval_events e WHERE approver IN ${sql.in(pseudonyms)} AND open_until > ${now}
            AND (SELECT bucket FROM approval_ledger WHERE id = e.request_id) LIKE 'open:%'`
        ),
        (rows) => rows.map((row) => String(row.request_id))
      ),

    eventCounts: (ids) =>
      Effect.map(
        runOne(
          database.read,
          sql`SELECT id, events FROM approval_ledger WHERE id IN (SELECT key FROM json_each(${`{${ids.map((id) => `"${id}":0`).join(",")}}`}))`
        ),
        (rows) => new Map(rows.map(({ events, id }) => [id, Number(events)]))
      )
  }
}
