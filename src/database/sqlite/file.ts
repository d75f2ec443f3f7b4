/**
 * The database file as the file system sees it.
 *
 * An existing database is never opened through `node:fs`: closing it would drop this process's SQLite locks.
 */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Fs from "node:fs"
import { pathToFileURL } from "node:url"
import type { ApprovalStoreUnavailable, StoreReason } from "../../core/ApprovalError.ts"
import { randomHex } from "../../core/internal/crypto.ts"
import { type Fault, unavailable } from "../Database.ts"
import { connect } from "./connection.ts"
import { createTables } from "./contents.ts"

const REASON_BY_CODE = new Map<unknown, StoreReason["_tag"]>([
  ["ENOENT", "Missing"],
  ["ENOTDIR", "Missing"],
  ["EACCES", "AccessDenied"],
  ["EPERM", "AccessDenied"],
  ["EROFS", "AccessDenied"],
  ["ENOSPC", "Full"],
  ["EDQUOT", "Full"],
  ["ELOOP", "Insecure"]
])

const attempt = <A>(run: () => A): Effect.Effect<A, ApprovalStoreUnavailable> =>
  Effect.try({
    try: run,
    catch: (error) => unavailable(REASON_BY_CODE.get(Predicate.hasProperty(error, "code") && error.code) ?? "Unknown")
  })

/** With `mode=rw`, SQLite fails on a missing file instead of creating an empty one. */
export const toFilename = (path: string): string => `${pathToFileURL(path).href}?mode=rw`

export interface FileFacts {
  readonly identity: string
  readonly bytes: number
}

// Windows has neither user ids nor these mode bits. There, the folder's ACL must keep others out.
const isPrivate = ({ mode, uid }: Fs.BigIntStats): boolean =>
  process.geteuid === undefined || (uid === BigInt(process.geteuid()) && (mode & 0o077n) === 0n)

/** Refuses anything but a private, regular file that is not empty. */
export const inspect = (path: string): Effect.Effect<FileFacts, ApprovalStoreUnavailable> =>
  Effect.flatMap(
    attempt(() => Fs.lstatSync(path, { bigint: true })),
    (stats) => {
      if (!stats.isFile() || !isPrivate(stats)) return unavailable("Insecure")
      // SQLite would take an empty file for a new database, and every claim would be forgotten.
      if (stats.size === 0n) return unavailable("Corrupt")
      return Effect.succeed({ identity: `${stats.dev}:${stats.ino}`, bytes: Number(stats.size) })
    }
  )

export const exists = (path: string): Effect.Effect<boolean, ApprovalStoreUnavailable> =>
  attempt(() => Fs.lstatSync(path, { throwIfNoEntry: false }) !== undefined)

/** Builds the database under another name and links it into place, so that nobody ever sees half of one. */
export const createIfMissing = Effect.fnUntraced(function* (path: string): Effect.fn.Return<void, Fault> {
  if (yield* exists(path)) return
  const draft = `${path}.${randomHex()}.tmp`
  yield* Effect.acquireUseRelease(
    attempt(() => Fs.writeFileSync(draft, "", { flag: "wx", mode: 0o600 })),
    () =>
      Effect.scoped(Effect.flatMap(connect(toFilename(draft)), createTables)).pipe(
        Effect.andThen(attempt(() => Fs.linkSync(draft, path))),
        // Linking fails when another process was first, and its database is as good as ours.
        Effect.catch((error) => Effect.flatMap(exists(path), (isThere) => (isThere ? Effect.void : Effect.fail(error))))
      ),
    () => attempt(() => Fs.rmSync(draft, { force: true }))
  )
})
