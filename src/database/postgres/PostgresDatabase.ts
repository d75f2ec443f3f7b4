/**
 * A database in PostgreSQL, shared by any number of hosts.
 *
 * @module
 */
import * as PgClient from "@effect/sql-pg/PgClient"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Reactivity from "effect/reactivity/Reactivity"
import * as Redacted from "effect/Redacted"
import * as Scope from "effect/Scope"
import { ApprovalInvalidConfiguration, type ApprovalStoreUnavailable } from "../../core/ApprovalError.ts"
import { Setting } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import { onLiveClock, readMillis, type TimeSpan } from "../../core/internal/time.ts"
import * as Database from "../Database.ts"
import { checkSettings, classify, sessionSettings, withDeadline } from "./connection.ts"
import { ensureTables, tableStatements } from "./setup.ts"

export interface Options {
  /** The primary server's connection URL. Connect directly, or through a pooler that keeps session settings. */
  readonly url: Redacted.Redacted<string>
  /** Where the tables are kept. By default `effect_approvals`. */
  readonly schema?: string | undefined
  /** With `false`, missing tables are refused instead of created. See {@link setupSql}. By default `true`. */
  readonly create?: boolean | undefined
  /** The size of this Layer's own pool. By default 10. */
  readonly maxConnections?: number | undefined
  /** TLS options, such as a private CA, where the URL's `sslmode` is not enough. */
  readonly ssl?: PgClient.PgClientConfig["ssl"]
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

const readOptions = (options: Options) => ({
  url: Setting.expect(redactedUrl, options.url, "url"),
  ssl: options.ssl,
  schema: readSchema(options.schema),
  create: Setting.optional(Format.flag, options.create, "create") ?? true,
  maxConnections: Setting.optional(Format.capacity, options.maxConnections, "max_connections") ?? 10,
  connectMillis: readLimit(options.connectTimeout ?? "5 seconds", "connect_timeout"),
  statementMillis: readLimit(options.statementTimeout ?? "10 seconds", "statement_timeout"),
  lockMillis: readLimit(options.lockTimeout ?? "5 seconds", "lock_timeout"),
  tolerance: Setting.optional(Format.skewSeconds, options.clockToleranceSeconds, "clock_tolerance_seconds") ?? 5
})

const open = Effect.fnUntraced(function* (options: ReturnType<typeof readOptions>) {
  const startupParameters = sessionSettings(options)
  // Closing the pool waits for its transactions, and a COMMIT can be stuck for ever.
  const poolScope = yield* Effect.acquireRelease(Scope.make(), (scope) =>
    Effect.ignore(onLiveClock(withDeadline(Scope.close(scope, Exit.void), options.connectMillis)))
  )
  const sql = yield* PgClient.make({
    url: options.url,
    ssl: options.ssl,
    startupParameters,
    maxConnections: options.maxConnections,
    connectTimeout: options.connectMillis,
    acquireTimeout: options.connectMillis,
    // Retires connections to a host that has vanished, so that the pool recovers after a failover.
    keepAlive: "5 seconds"
  }).pipe(
    Effect.provide(Reactivity.layer),
    Scope.provide(poolScope),
    // The pool connects lazily, so only its settings can be at fault here.
    Effect.mapError(() => new ApprovalInvalidConfiguration({ code: "invalid_url", field: "url" }))
  )

  const runStatements: Database.Engine["transact"] = (body) =>
    withDeadline(body, options.connectMillis + options.statementMillis)
  const transact: Database.Engine["transact"] = (body) => runStatements(sql.withTransaction(body))

  yield* transact(
    Effect.andThen(checkSettings(sql, startupParameters), ensureTables(sql, options.schema, options.create))
  )

  return {
    sql,
    transact,
    runStatements,
    locksRows: true,
    // Half the pool, so that a burst of claims leaves connections for the other stores.
    concurrency: Math.ceil(options.maxConnections / 2),
    clockToleranceSeconds: options.tolerance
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
  Database.layer(
    Effect.flatMap(
      Setting.run(() =>
        readOptions(
          Setting.only(options, [
            "url",
            "schema",
            "create",
            "maxConnections",
            "ssl",
            "connectTimeout",
            "statementTimeout",
            "lockTimeout",
            "clockToleranceSeconds"
          ])
        )
      ),
      open
    ),
    classify
  )

/**
 * The SQL that creates the schema and its tables, for a migration tool or an administrator to run.
 *
 * The application's role then needs only `USAGE` on the schema, and `SELECT, INSERT, UPDATE, DELETE` on its tables.
 */
export const setupSql = (options?: {
  readonly schema?: string | undefined
}): Effect.Effect<string, ApprovalInvalidConfiguration> =>
  Setting.run(() => {
    const schema = `"${readSchema(options?.schema)}"`
    const qualified = tableStatements.map((statement) =>
      statement.replace(/(?<=(?:TABLE|INTO|ON) )approval_/, `${schema}.$&`)
    )
    return [`CREATE SCHEMA IF NOT EXISTS ${schema}`, ...qualified].map((statement) => `${statement};\n`).join("")
  })
