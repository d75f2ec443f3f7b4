/** From a Promise program's options to the Layers that do the work. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import { checkTools } from "../../ai/internal/Runner.ts"
import { ApprovalInvalidConfiguration, type ApprovalStoreUnavailable } from "../../core/ApprovalError.ts"
import { Setting } from "../../core/internal/Check.ts"
import type { Database } from "../../database/Database.ts"
import type * as PostgresDatabase from "../../database/postgres/PostgresDatabase.ts"
import type * as SqliteDatabase from "../../database/sqlite/SqliteDatabase.ts"
import { ApprovalLedger } from "../../request/ApprovalLedger.ts"
import { Internals } from "../../request/internal/Ledger.ts"
import type { Reviewer } from "../../request/Principal.ts"
import * as Approvals from "../../review/Approvals.ts"
import * as ApprovalWorker from "../../worker/ApprovalWorker.ts"
import { fromAsync, Gated, type Tool } from "../defineTool.ts"

export type DatabaseOptions =
  | SqliteDatabase.Options
  | (Omit<PostgresDatabase.Options, "url"> & { readonly url: string })

export interface Config extends Omit<Approvals.Options, "actions"> {
  /** The path of a SQLite file, a PostgreSQL URL, or the options of either. */
  readonly database: string | DatabaseOptions
  readonly tools: ReadonlyArray<Tool>
  /** Gives the signed-in reviewer of an HTTP request, or `undefined`. The page needs it, and it has no default. */
  readonly authenticate?: ((request: Request) => Reviewer | undefined | PromiseLike<Reviewer | undefined>) | undefined
  /** Where the page sends someone who is not signed in. */
  readonly signInUrl?: string | undefined
  /** Gets every event at least once, and those of one request in order. If it throws, the event is tried again. */
  readonly onEvent?: ((notice: ApprovalWorker.Notice) => unknown) | undefined
  /** How many handlers the worker runs at once. By default 16. */
  readonly concurrency?: number | undefined
  /** With `false`, this process runs only what its own calls find approved, and delivers no events. */
  readonly worker?: boolean | undefined
}

export type BuildError = ApprovalInvalidConfiguration | ApprovalStoreUnavailable

const load = <A>(module: () => Promise<A>, driver: string): Effect.Effect<A, BuildError> =>
  Effect.tryPromise({
    try: module,
    catch: () =>
      new ApprovalInvalidConfiguration({ code: "invalid_options", field: "database", problem: `Install ${driver}.` })
  })

const databaseLayer = (given: Config["database"]): Effect.Effect<Layer.Layer<Database, BuildError>, BuildError> => {
  const options = Predicate.isString(given) ? (given.includes("://") ? { url: given } : { path: given }) : given
  return "url" in options
    ? Effect.map(
        load(() => import("../../database/postgres/PostgresDatabase.ts"), "@effect/sql-pg"),
        ({ layer }) => layer({ ...options, url: Redacted.make(options.url) })
      )
    : Effect.map(
        load(() => import("../../database/sqlite/SqliteDatabase.ts"), "@effect/sql-sqlite-node"),
        ({ layer }) => layer(options)
      )
}

const build = (config: Config): Layer.Layer<Approvals.Services, BuildError> => {
  const {
    authenticate: _,
    concurrency,
    database,
    onEvent,
    signInUrl: __,
    tools: given,
    worker = true,
    ...options
  } = config
  if (!database) Setting.refuse("invalid_options", "database")
  const tools = given.map((tool) => tool[Gated] ?? Setting.refuse("invalid_options", "tools"))
  const Worker = worker
    ? ApprovalWorker.layer({ tools, concurrency, onEvent: onEvent && ((notice) => fromAsync(() => onEvent(notice))) })
    : Layer.effectDiscard(ApprovalLedger.use((ledger) => checkTools(ledger[Internals], tools)))
  return Worker.pipe(
    Layer.provideMerge(Approvals.layer({ ...options, actions: tools.map(({ action }) => action) })),
    Layer.provide(Layer.unwrap(databaseLayer(database)))
  )
}

export const toLayer = (config: Config): Layer.Layer<Approvals.Services, BuildError> =>
  Layer.unwrap(Effect.suspend(() => Setting.run(() => build(config))))
