/** Pages of requests. The index gives candidates, and each is then judged by the rules. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type ApprovalStoreUnavailable, RequestState } from "../../core/ApprovalError.ts"
import { Argument } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import { nowInSeconds } from "../../core/internal/time.ts"
import { sql } from "../../database/sql.ts"
import type { ApprovalKey } from "../../keys/ApprovalKey.ts"
import { currentKey, stillVouches } from "../../keys/internal/lookup.ts"
import * as Formats from "./formats.ts"
import type { Ledger } from "./Ledger.ts"
import { pseudonymBeside, type Viewer } from "./people.ts"
import { knowing } from "./rules/Facts.ts"
import { type Profile, type Prospect, prospectOf } from "./rules/Profile.ts"
import { canHelp } from "./rules/standing.ts"
import { isOpen } from "./rules/state.ts"
import { Status, statusOf } from "./Status.ts"
import { type Seen, unlessLost, view } from "./steps.ts"
import type { Depth } from "./store/loading.ts"
import type { Mark, Scan } from "./store/queries.ts"

const { optional } = Schema

type Query<A> = Effect.Effect<A, ApprovalStoreUnavailable>

export const PageOptions = Schema.Struct({
  /** From the previous page. */
  cursor: optional(Schema.String),
  /** 1 to 1,000, by default 50. */
  limit: optional(Schema.Int)
})
export type PageOptions = typeof PageOptions.Type

export const ListOptions = Schema.Struct({
  state: optional(RequestState),
  actionClass: optional(Format.actionClass.schema),
  /** Without it, the list is of every tenant. */
  tenant: optional(Formats.tenant.schema),
  ...PageOptions.fields
})
export type ListOptions = typeof ListOptions.Type

export interface PageOf<A> {
  readonly items: ReadonlyArray<A>
  /** For the next page, or `undefined` on the last. */
  readonly cursor?: string | undefined
  /** The ids of requests that could not be read, and so are missing from `items`. */
  readonly damaged?: ReadonlyArray<string> | undefined
}

export const pageSchema = <A>(item: Schema.Codec<A>): Schema.Codec<PageOf<A>> =>
  Schema.Struct({
    items: Schema.Array(item),
    cursor: optional(Schema.String),
    damaged: optional(Schema.Array(Schema.String))
  })

export const Page: Schema.Codec<Page> = pageSchema(Status)
export type Page = PageOf<Status>

const stateFormat = Format.oneOf("invalid_state", RequestState.literals)
const cursorFormat = Format.text("invalid_cursor", "(?:[0-9]{1,15}-)?[1-9][0-9]{0,14}")
const limitFormat = Format.integer("invalid_limit", 1, 1000)

export interface Paging {
  readonly after: Mark | undefined
  readonly limit: number
}

/** Throws an `ApprovalInvalidArgument`. */
export const readPaging = ({ cursor, limit }: PageOptions): Paging => {
  const [position, sort = 0] = Argument.optional(cursorFormat, cursor, "cursor")?.split("-").map(Number).reverse() ?? []
  return {
    after: position === undefined ? undefined : [sort, position],
    limit: Argument.optional(limitFormat, limit, "limit") ?? 50
  }
}

export interface Selection<A> {
  readonly depth: Depth
  /** Gives nothing for a request that does not belong on the page. */
  readonly pick: (seen: Seen) => Query<A | undefined>
  /** After reading this many requests, the page ends early, with a cursor. */
  readonly readAtMost?: number
}

export const page = Effect.fnUntraced(function* <A>(
  ledger: Ledger,
  scan: Scan,
  { after, limit }: Paging,
  { depth, pick, readAtMost = Infinity }: Selection<A>
): Effect.fn.Return<PageOf<A>, ApprovalStoreUnavailable> {
  const [items, damaged] = [new Array<A>(), new Array<string>()]
  const end = (mark: Mark | undefined): PageOf<A> => ({
    items,
    cursor: mark && (mark[0] === 0 ? `${mark[1]}` : mark.join("-")),
    ...(damaged.length > 0 && { damaged })
  })
  for (let read = 0, size = limit; read < readAtMost; read += size, size = Math.max(size, 100)) {
    const hits = yield* ledger.store.scan(scan, after, size + 1)
    const picked = yield* Effect.forEach(
      hits.slice(0, size),
      ({ id }) => unlessLost(Effect.map(Effect.flatMap(view(ledger, id, depth), pick), (item) => ({ item }))),
      { concurrency: 64 }
    )
    for (const [index, hit] of hits.slice(0, size).entries()) {
      const one = picked[index]
      if (one === "damaged") damaged.push(hit.id)
      else if (typeof one === "object" && one.item !== undefined) items.push(one.item)
      after = hit.mark
      if (items.length === limit) return end(index + 1 < hits.length ? after : undefined)
    }
    if (hits.length <= size) return end(undefined)
  }
  return end(after)
})

/** Counts a profile by today's keys and policies. It gives nothing if a key cannot be looked up. */
export const prospectToday = Effect.fnUntraced(
  function* (ledger: Ledger, profile: Profile, keys: Map<string, ApprovalKey | undefined>) {
    for (const { keyId } of profile.voters.flatMap(({ approvals }) => approvals)) {
      if (!keys.has(keyId)) keys.set(keyId, yield* currentKey(ledger.lookUpKey, keyId))
    }
    return prospectOf(profile, ledger.policyOf, ({ fingerprint, keyId, role }) =>
      stillVouches(keys.get(keyId), fingerprint, role)
    )
  },
  Effect.orElseSucceed(() => undefined)
)

/** The buckets that may hold an open request of the kind wanted. When in doubt, a bucket is among them. */
export const openBucketsWhere = Effect.fnUntraced(function* (
  ledger: Ledger,
  isWanted: (prospect: Prospect, profile: Profile) => boolean
): Effect.fn.Return<ReadonlyArray<string>, ApprovalStoreUnavailable> {
  const keys = new Map<string, ApprovalKey | undefined>()
  const wanted: Array<string> = []
  for (const { bucket, profile } of yield* ledger.store.openBuckets) {
    const prospect = profile && (yield* prospectToday(ledger, profile, keys))
    if (!profile || !prospect || isWanted(prospect, profile)) wanted.push(bucket)
  }
  return wanted
})

/** Records every expiry that is due, and every run that has been silent for too long. */
export const recordOverdue = (ledger: Ledger): Query<unknown> =>
  Effect.flatMap(nowInSeconds, (now) =>
    page(
      ledger,
      { buckets: undefined, where: [sql`due_at <= ${now}`], order: "due_at" },
      { after: undefined, limit: 100 },
      { depth: "events", pick: () => Effect.undefined }
    )
  )

/** Visits every request of a scan in its order, holding only a few at a time. Gives the ids of those that are damaged. */
export const forEachRequest = Effect.fnUntraced(function* (
  ledger: Ledger,
  scan: Scan,
  depth: Depth,
  visit: (seen: Seen) => Query<void>
): Effect.fn.Return<ReadonlyArray<string>, ApprovalStoreUnavailable> {
  const damaged: Array<string> = []
  for (let cursor: string | undefined, isFirst = true; isFirst || cursor !== undefined; isFirst = false) {
    const found: PageOf<Seen> = yield* page(ledger, scan, readPaging({ cursor, limit: 16 }), {
      depth,
      pick: Effect.succeed
    })
    damaged.push(...(found.damaged ?? []))
    for (const seen of found.items)
      if ((yield* unlessLost(visit(seen))) === "damaged") damaged.push(seen.record.request.id)
    cursor = found.cursor
  }
  return damaged
})

export const CLOSED_STATES: ReadonlyArray<RequestState> = RequestState.literals.filter((state) => !isOpen(state))

const bucketsFor = Effect.fnUntraced(function* (ledger: Ledger, state: RequestState | undefined) {
  if (state === undefined) return [...CLOSED_STATES, ...(yield* ledger.store.openBuckets).map(({ bucket }) => bucket)]
  if (isOpen(state) || state === "expired" || state === "unknown") yield* recordOverdue(ledger)
  if (!isOpen(state)) return [state]
  return yield* openBucketsWhere(ledger, ({ delaySeconds, hasQuorum }) =>
    state === "pending" ? !hasQuorum : hasQuorum && (state === "approved" || delaySeconds > 0)
  )
})

/** Oldest first. */
export const list = Effect.fnUntraced(function* <A>(
  ledger: Ledger,
  options: ListOptions,
  depth: Depth,
  show: (seen: Seen, status: Status) => Query<A>
) {
  const { actionClass, paging, state, tenant } = yield* Argument.run(() => ({
    paging: readPaging(Argument.only(options, ["state", "actionClass", "tenant", "cursor", "limit"])),
    state: Argument.optional(stateFormat, options.state, "state"),
    actionClass: Argument.optional(Format.actionClass, options.actionClass, "action_class"),
    tenant: Argument.optional(Formats.tenant, options.tenant, "tenant")
  }))
  const where = [
    ...(tenant ? [sql`tenant = ${tenant}`] : []),
    ...(actionClass ? [sql`action_class = ${actionClass}`] : [])
  ]
  const buckets = state === undefined && where.length === 0 ? undefined : yield* bucketsFor(ledger, state)
  const pick = (seen: Seen): Query<A | undefined> => {
    const status = statusOf(seen)
    const belongs =
      (state ?? status.state) === status.state && (tenant ?? status.request.tenant) === status.request.tenant
    return belongs ? show(seen, status) : Effect.undefined
  }
  return yield* page(ledger, { buckets, where, order: "oldest" }, paging, { depth, pick })
})

/** What this person can help to approve now. What expires first comes first. */
export const inbox = Effect.fnUntraced(function* <A>(
  ledger: Ledger,
  viewer: Viewer,
  paging: Paging,
  depth: Depth,
  show: (seen: Seen) => Query<A>
): Effect.fn.Return<PageOf<A>, ApprovalStoreUnavailable> {
  const { roles, tenant } = viewer
  const buckets = yield* openBucketsWhere(ledger, ({ wantedRoles }) => wantedRoles.some((role) => roles.includes(role)))
  const pick = (seen: Seen): Query<A | undefined> => {
    const { request } = seen.record
    const belongs =
      request.tenant === tenant &&
      canHelp(seen.record, knowing(seen.facts, viewer.pseudonyms), pseudonymBeside(viewer, request.requester), roles)
    return belongs ? show(seen) : Effect.undefined
  }
  // Whatever has expired lies before this mark.
  const unexpired: Mark = [yield* nowInSeconds, Number.MAX_SAFE_INTEGER]
  const scan: Scan = { buckets, where: [sql`tenant = ${tenant ?? ""}`], order: "due_at" }
  return yield* page(ledger, scan, { ...paging, after: paging.after ?? unexpired }, { depth, pick })
})
