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
import { classify, connect, engine, inTransaction, whileLocked } from "./connection.ts"
import { checkIntegrity, readHeader } from "./contents.ts"
import * as File from "./file.ts"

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

  const sameFile = Effect.filterOrFail(
    File.inspect(path),
    (file) => file.identity === identity,
    () => Database.unavailable("Replaced")
  )

  // Run under a lock. SQLite does not notice a cut inside the last page, though it can lose a claim.
  const wholeFileId = Effect.gen(function* () {
    const header = yield* readHeader(sql)
    return (yield* sameFile).bytes === header.bytes ? header.id : yield* Database.unavailable("Corrupt")
  })

  const id = yield* whileLocked(
    inTransaction(sql, "DEFERRED", Effect.tap(wholeFileId, checkIntegrity(sql))),
    lockMillis
  )

  // Only now, once the file is known to be ours. PERSIST saves a file's creation at each commit.
  for (const pragma of ["synchronous = EXTRA", "journal_mode = PERSIST", "journal_size_limit = 8388608"]) {
    yield* whileLocked(sql.unsafe(`PRAGMA ${pragma}`), lockMillis)
  }

  const sameDatabase = Effect.filterOrFail(
    wholeFileId,
    (found) => found === id,
    () => Database.unavailable("Replaced")
  )
  // Cached pages would hide damage done to the file since the last transaction.
  const beforeLocking = Effect.andThen(sameFile, sql`PRAGMA shrink_memory`)

  return engine(sql, (body) =>
    whileLocked(
      Effect.andThen(beforeLocking, inTransaction(sql, "EXCLUSIVE", Effect.andThen(sameDatabase, body))),
      lockMillis
    )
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
      Setting.run(() => readOptions(options)),
      open
    ),
    classify
  )
