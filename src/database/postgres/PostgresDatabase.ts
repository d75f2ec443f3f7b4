/**
 * A database in PostgreSQL, shared by any number of hosts.
 *
 * @module
 */
import * as PgPool from "@effect/sql-pg/PgPool"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Scope from "effect/Scope"
import type { ApprovalInvalidConfiguration, ApprovalStoreUnavailable } from "../../core/ApprovalError.ts"
import { Setting } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import { underOperator } from "../../core/internal/operatorMode.ts"
import { onLiveClock, readMillis, type TimeSpan } from "../../core/internal/time.ts"
import * as Database from "../Database.ts"
import { creationTime, SCHEMA_VERSION } from "../migrations/migrate.ts"
import { sql } from "../sql.ts"
import { operations, withDeadline } from "./connection.ts"
import { classify, wantsOtherTransport } from "./failures.ts"
import { createOrUpgrade, readEveryTable, readVersion, tableStatements } from "./setup.ts"
import { readTransports, type Transport } from "./tls.ts"

export interface Options {
  /** The primary server's connection URL. It may lead through a pooler. Its TLS parameters mean what they mean to libpq. */
  readonly url: Redacted.Redacted<string>
  /** Where the tables are kept. By default `effect_approvals`. */
  readonly schema?: string | undefined
  /** With `false`, missing tables are refused instead of created. See {@link setupSql}. By default `true`. */
  readonly create?: boolean | undefined
  /** With `false`, the tables of an older release are refused instead of upgraded. By default `true`. */
  readonly migrate?: boolean | undefined
  /** The size of this Layer's own pool. By default 10. */
  readonly maxConnections?: number | undefined
  /** Node's TLS options, where the URL's are not enough. With these, TLS is required and verified in full. */
  readonly ssl?: Transport | undefined
  /** For opening a connection or waiting for a free one. By default 5 seconds. */
  readonly connectTimeout?: TimeSpan | undefined
  /** By default 10 seconds. A whole transaction gets this plus `connectTimeout`. */
  readonly statementTimeout?: TimeSpan | undefined
  /** By default 5 seconds. */
  readonly lockTimeout?: TimeSpan | undefined
  /** How far a host's clock may lag before its quorum collects fail: 0 to 300, by default 5. */
  readonly clockToleranceSeconds?: number | undefined
}

const schemaName = Format.text("invalid_schema_name", "(?!pg_)[A-Za-z0-9_-]{1,63}")

const readSchema = (schema: string | undefined): string =>
  Setting.optional(schemaName, schema, "schema") ?? "effect_approvals"

const redactedUrl: Format.Rule<Redacted.Redacted<string>, "invalid_url"> = {
  code: "invalid_url",
  is: (url): url is Redacted.Redacted<string> => Redacted.isRedacted(url) && Predicate.isString(Redacted.value(url))
}

// PostgreSQL reads a limit of 0 as "none", and takes nothing over 2^31-1 ms.
const readLimit = (span: TimeSpan, field: string): number =>
  Setting.expect(Format.integer("invalid_duration", 1, 2 ** 30), Math.ceil(readMillis(Setting, span, field)), field)

const readOptions = (options: Options) => {
  Setting.only(options, [
    "url",
    "schema",
    "create",
    "migrate",
    "maxConnections",
    "ssl",
    "connectTimeout",
    "statementTimeout",
    "lockTimeout",
    "clockToleranceSeconds"
  ])
  const url = Setting.expect(redactedUrl, options.url, "url")
  return {
    url,
    transports: readTransports(Redacted.value(url), options.ssl),
    schema: readSchema(options.schema),
    create: Setting.optional(Format.flag, options.create, "create") ?? true,
    migrate: Setting.optional(Format.flag, options.migrate, "migrate") ?? true,
    maxConnections: Setting.optional(Format.capacity, options.maxConnections, "max_connections") ?? 10,
    connectMillis: readLimit(options.connectTimeout ?? "5 seconds", "connect_timeout"),
    statementMillis: readLimit(options.statementTimeout ?? "10 seconds", "statement_timeout"),
    lockMillis: readLimit(options.lockTimeout ?? "5 seconds", "lock_timeout"),
    tolerance: Setting.optional(Format.skewSeconds, options.clockToleranceSeconds, "clock_tolerance_seconds") ?? 5
  }
}
type Settings = ReturnType<typeof readOptions>

const connect = Effect.fnUntraced(function* ({ connectMillis, maxConnections, url }: Settings, ssl: Transport) {
  // Closing the pool waits for its transactions, and a COMMIT can be stuck for ever.
  const poolScope = yield* Effect.acquireRelease(Scope.make(), (scope) =>
    Effect.ignore(onLiveClock(withDeadline(Scope.close(scope, Exit.void), connectMillis)))
  )
  const config = {
    url,
    ssl,
    maxConnections,
    prepare: false,
    connectTimeout: connectMillis,
    acquireTimeout: connectMillis,
    // Retires connections to a host that has vanished, so that the pool recovers after a failover.
    keepAlive: "5 seconds"
  } as const
  const pool = yield* Scope.provide(PgPool.make(config), poolScope)
  yield* pool.use(() => Effect.void)
  return pool
})

const open = Effect.fnUntraced(function* (options: Options, now: number) {
  const settings = yield* Setting.run(() => underOperator(readOptions(options)))
  const {
    schema,
    transports: [first, second]
  } = settings
  const pool = yield* Effect.catch(connect(settings, first), (error) =>
    second !== undefined && wantsOtherTransport(error) ? connect(settings, second) : Effect.fail(error)
  )
  const engine = operations(pool, settings)
  // Work on whole tables takes as long as they are large.
  const unhurried = operations(pool, { ...settings, statementMillis: 0, lockMillis: 0 })
  const underLock = sql`SELECT 1 FROM pg_advisory_xact_lock_shared(hashtextextended(${`effect-approvals/${schema}`}, 0))`

  yield* engine.read([])
  const version = yield* unhurried.transact(
    (runAll) => Effect.andThen(runAll([underLock]), readVersion(runAll, schema)),
    () => []
  )
  if (version === 0 && !settings.create) return yield* Database.unavailable("Missing")
  if (version > 0 && version < SCHEMA_VERSION && !settings.migrate) return yield* Database.unavailable("NeedsMigration")
  if (version < SCHEMA_VERSION)
    yield* unhurried.transact(
      (runAll) => createOrUpgrade(runAll, schema),
      () => []
    )

  const fence = sql`hashtextextended(${`effect-approvals/${schema}/fence`}, 0)`
  return {
    ...engine,
    locks: {
      forUpdate: sql`FOR UPDATE`,
      forUpdateSkipLocked: sql`FOR UPDATE SKIP LOCKED`,
      shared: [sql`SELECT 1 FROM pg_advisory_xact_lock_shared(${fence})`],
      exclusive: [sql`SELECT 1 FROM pg_advisory_xact_lock(${fence})`]
    },
    // More lanes would make smaller batches, and the server spends its time on statements rather than on rows.
    concurrency: Math.min(2, Math.ceil(settings.maxConnections / 2)),
    clockToleranceSeconds: settings.tolerance,
    createdAt: yield* creationTime(engine, now),
    checkIntegrity: Effect.asVoid(unhurried.read(readEveryTable))
  }
})

/**
 * Connects with a pool of its own, and creates the tables if they are missing. It replaces `SqliteDatabase.layer`.
 *
 * A failover keeps the guarantee only with synchronous replication. After restoring a backup, rotate the keys.
 *
 * @example
 * ```ts
 * import { Config, Effect, Layer } from "effect"
 * import { PostgresDatabase } from "effect-approvals/postgres"
 *
 * const Database = Layer.unwrap(Effect.map(Config.Redacted("DATABASE_URL"), (url) => PostgresDatabase.layer({ url })))
 * ```
 */
export const layer = (
  options: Options
): Layer.Layer<Database.Database, ApprovalStoreUnavailable | ApprovalInvalidConfiguration> =>
  Database.layer((now) => open(options, now), classify)

/**
 * For an administrator: upgrades the tables of an older release, and gives the new ones the old ones' grants.
 *
 * Run it where the application's own role may not change tables, and its Layer fails with `NeedsMigration`.
 */
export const migrate = (
  options: Options
): Effect.Effect<void, ApprovalStoreUnavailable | ApprovalInvalidConfiguration> =>
  Effect.provide(Effect.void, layer({ create: false, ...options, migrate: true }))

/**
 * The SQL that creates the schema and its tables, for a migration tool or an administrator to run.
 *
 * The application's role then needs only `USAGE` on the schema, and `SELECT, INSERT, UPDATE, DELETE` on its tables.
 */
export const setupSql = (
  options: {
    readonly schema?: string | undefined
  } = {}
): Effect.Effect<string, ApprovalInvalidConfiguration> =>
  Setting.run(() => {
    const schema = `"${readSchema(Setting.only(options, ["schema"]).schema)}"`
    const qualified = tableStatements.map((statement) =>
      statement.replace(/(?<=(?:TABLE|INTO|ON) )approval_/, `${schema}.$&`)
    )
    return [`CREATE SCHEMA IF NOT EXISTS ${schema}`, ...qualified].map((statement) => `${statement};\n`).join("")
  })
