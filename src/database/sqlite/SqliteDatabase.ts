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
import { readMillis, type TimeSpan } from "../../core/internal/time.ts"
import * as Database from "../Database.ts"
import { classify, connect, engine, whileLocked } from "./connection.ts"
import { checkIntegrity, readHeader } from "./contents.ts"
import * as File from "./file.ts"
import { makeSession } from "./session.ts"

export interface Options {
  /** A file on a local disk, in a folder that exists and that only this user can write to. */
  readonly path: string
  /** How long to wait for another process's lock. By default 5 seconds. */
  readonly lockTimeout?: TimeSpan | undefined
  /** Set to `false` in production once the file exists, so that a lost file stops the service. By default `true`. */
  readonly create?: boolean | undefined
}

const filePath: Format.Rule<string, "invalid_path"> = {
  code: "invalid_path",
  is: (path): path is string => Predicate.isString(path) && path !== "" && path !== ":memory:" && !path.includes("\0")
}

// PERSIST saves creating and deleting the journal at each commit.
const SETTINGS = [
  "synchronous = EXTRA",
  "journal_mode = PERSIST",
  "journal_size_limit = 8388608",
  "temp_store = MEMORY"
]

const readOptions = ({ create, lockTimeout = "5 seconds", path }: Options) => ({
  path: resolve(Setting.expect(filePath, path, "path")),
  lockMillis: readMillis(Setting, lockTimeout, "lock_timeout"),
  create: Setting.optional(Format.flag, create, "create") ?? true
})

const open = Effect.fnUntraced(function* ({ create, lockMillis, path }: ReturnType<typeof readOptions>) {
  if (create) yield* File.createIfMissing(path)
  const { identity } = yield* File.inspect(path)
  // Merely reading such a database would fold its log into the file.
  if (yield* File.exists(`${path}-wal`)) return yield* Database.unavailable("Insecure")
  const sql = yield* connect(File.toFilename(path))
  const { execute, inTurn, transact } = yield* makeSession(sql)
  // Cached pages would hide damage done to the file since the last transaction.
  const dropCache = execute("PRAGMA shrink_memory")

  const sameFile = Effect.filterOrFail(
    File.inspect(path),
    (file) => file.identity === identity,
    () => Database.unavailable("Replaced")
  )

  /** Gives the database's id. SQLite does not notice a cut inside the last page, though that can lose a claim. */
  const checkSize = (seen: File.FileFacts): Effect.Effect<unknown, Database.Fault> =>
    Effect.flatMap(readHeader(execute), ({ bytes, id }) => {
      if (bytes === seen.bytes) return Effect.succeed(id)
      // Another process may have committed before the lock was ours, so look again.
      return Effect.flatMap(sameFile, (file) =>
        file.bytes === bytes ? Effect.succeed(id) : Database.unavailable("Corrupt")
      )
    })

  // All in this transaction's own turn, so that what was seen is still true. The file is looked at before it is
  // locked, since locking another file can write to it, and a lock pins the first page in the cache.
  const checked = <A, E>(mode: "EXCLUSIVE" | "DEFERRED", body: (id: unknown) => Effect.Effect<A, E>) =>
    whileLocked(
      inTurn(
        Effect.flatMap(Effect.tap(sameFile, dropCache), (file) => transact(mode, Effect.flatMap(checkSize(file), body)))
      ),
      lockMillis
    )

  const ownId = yield* checked("DEFERRED", (id) => Effect.as(checkIntegrity(execute), id))

  // Only now, once the file is known to be ours.
  for (const pragma of SETTINGS) yield* whileLocked(execute(`PRAGMA ${pragma}`), lockMillis)
  yield* dropCache

  return engine(sql, <A, E>(body: Effect.Effect<A, E>) =>
    checked<A, E | Database.Fault>("EXCLUSIVE", (id) => (id === ownId ? body : Database.unavailable("Replaced")))
  )
})

/**
 * Opens the file, or creates it with mode 0600. A damaged, foreign, shared or symlinked file is refused and left as is.
 *
 * Never delete or restore the file while approvals are valid: that forgets which were used. After a restore, rotate
 * the keys.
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
  Database.layer(
    Effect.flatMap(
      Setting.run(() => readOptions(Setting.only(options, ["path", "lockTimeout", "create"]))),
      open
    ),
    classify
  )
