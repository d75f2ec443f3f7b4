/**
 * A database in one SQLite file, shared by every process on one host.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import { resolve } from "node:path"
import type { ApprovalInvalidConfiguration, ApprovalStoreUnavailable } from "../../core/ApprovalError.ts"
import { Setting } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import { underOperator } from "../../core/internal/operatorMode.ts"
import { readMillis, type TimeSpan } from "../../core/internal/time.ts"
import * as Database from "../Database.ts"
import { creationTime, SCHEMA_VERSION } from "../migrations/migrate.ts"
import { classify, connect, makeTurns, type Mode, operations, type Within } from "./connection.ts"
import { checkAtOpen, checkIntegrity, type Header, readHeader, upgradeTables } from "./contents.ts"
import * as File from "./file.ts"

export interface Options {
  /** A file on a local disk, in a folder that exists and that only this user can write to. */
  readonly path: string
  /** How long to wait for another process's lock. By default 5 seconds. */
  readonly lockTimeout?: TimeSpan | undefined
  /** Set to `false` in production once the file exists, so that a lost file stops the service. By default `true`. */
  readonly create?: boolean | undefined
  /** With `false`, a file of an older release is refused instead of upgraded. By default `true`. */
  readonly migrate?: boolean | undefined
}

const filePath: Format.Rule<string, "invalid_path"> = {
  code: "invalid_path",
  is: (path): path is string => Predicate.isString(path) && path !== "" && path !== ":memory:" && !path.includes("\0")
}

const SETTINGS = [
  "synchronous = EXTRA",
  // Without this, macOS leaves a commit in the disk's own cache.
  "fullfsync = ON",
  // PERSIST saves creating and deleting the journal at each commit.
  "journal_mode = PERSIST",
  "journal_size_limit = 8388608",
  "temp_store = MEMORY",
  // So that erased content leaves the file.
  "secure_delete = ON"
]

const readOptions = (options: Options) => {
  const {
    create,
    lockTimeout = "5 seconds",
    migrate,
    path
  } = Setting.only(options, ["path", "lockTimeout", "create", "migrate"])
  return {
    path: resolve(Setting.expect(filePath, path, "path")),
    lockMillis: readMillis(Setting, lockTimeout, "lock_timeout"),
    create: Setting.optional(Format.flag, create, "create") ?? true,
    migrate: Setting.optional(Format.flag, migrate, "migrate") ?? true
  }
}

const open = Effect.fnUntraced(function* (options: Options, now: number) {
  const { create, lockMillis, migrate, path } = yield* Setting.run(() => underOperator(readOptions(options)))
  if (create) yield* File.createIfMissing(path)
  const { identity } = yield* File.inspect(path)
  // Merely reading such a database would fold its log into the file.
  if (yield* File.exists(`${path}-wal`)) return yield* Database.unavailable("Insecure")
  const connection = yield* connect(File.toFilename(path))
  const inTurn = makeTurns(lockMillis)
  // Cached pages would hide damage done to the file since the last transaction.
  const dropCache = connection.execute("PRAGMA shrink_memory")

  const sameFile = Effect.filterOrFail(
    File.inspect(path),
    (file) => file.identity === identity,
    () => Database.unavailable("Replaced")
  )

  /** SQLite does not notice a cut inside the last page, though that can lose a claim. */
  const checkSize = (seen: File.FileFacts): Effect.Effect<Header, Database.Fault> =>
    Effect.flatMap(readHeader(connection), (header) => {
      if (header.bytes === seen.bytes) return Effect.succeed(header)
      // Another process may have committed before the lock was ours, so look again.
      return Effect.flatMap(sameFile, (file) =>
        file.bytes === header.bytes ? Effect.succeed(header) : Database.unavailable("Corrupt")
      )
    })

  // All in this transaction's own turn, so that what was seen is still true. The file is looked at before it is
  // locked, since locking another file can write to it, and a lock pins the first page in the cache.
  const checked = <A, E>(mode: Mode, body: (header: Header) => Effect.Effect<A, E>) =>
    inTurn(
      Effect.flatMap(Effect.tap(sameFile, dropCache), (file) =>
        connection.within(mode, Effect.flatMap(checkSize(file), body))
      )
    )

  const { id, version } = yield* checked("DEFERRED", (header) => Effect.as(checkAtOpen(connection, header), header))

  // Only now, once the file is known to be ours.
  for (const pragma of SETTINGS) yield* inTurn(connection.execute(`PRAGMA ${pragma}`))
  if (version < SCHEMA_VERSION) {
    if (!migrate) return yield* Database.unavailable("NeedsMigration")
    yield* checked("EXCLUSIVE", (header) => upgradeTables(connection, header))
  }

  const within: Within<Database.Fault> = <A, E>(mode: Mode, body: Effect.Effect<A, E>) =>
    checked<A, E | Database.Fault>(mode, (header) => {
      if (header.id !== id) return Database.unavailable("Replaced")
      return header.version === SCHEMA_VERSION ? body : Database.unavailable("UnsupportedSchema")
    })
  const engine = operations(connection, within)
  return {
    ...engine,
    createdAt: yield* creationTime(engine, now),
    checkIntegrity: within("DEFERRED", checkIntegrity(connection))
  }
})

/**
 * Opens the file, or creates it with mode 0600. A damaged, foreign, shared or symlinked file is refused and left as is.
 *
 * A new file refuses tokens and receipts that were issued before it. A restored one has forgotten which were used, so
 * rotate the keys.
 *
 * @example
 * ```ts
 * import { Layer } from "effect"
 * import { NonceStore } from "effect-approvals"
 * import { SqliteDatabase } from "effect-approvals/sqlite"
 *
 * const Nonces = NonceStore.layerDatabase.pipe(Layer.provide(SqliteDatabase.layer({ path: "approvals.db" })))
 * ```
 */
export const layer = (
  options: Options
): Layer.Layer<Database.Database, ApprovalStoreUnavailable | ApprovalInvalidConfiguration> =>
  Database.layer((now) => open(options, now), classify)

/** Runs SQLite's integrity check on the whole file. Other processes cannot write until it ends. */
export const check = (
  options: Pick<Options, "path" | "lockTimeout">
): Effect.Effect<void, ApprovalStoreUnavailable | ApprovalInvalidConfiguration> =>
  Effect.provide(
    Database.Database.use((database) => database.checkIntegrity),
    layer({ ...options, create: false, migrate: false })
  )
