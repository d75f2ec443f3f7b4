import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer } from "effect"
import { ApprovalLedger, NonceStore } from "effect-approvals"
import * as Fs from "node:fs"
import { dirname, join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { setTimeout } from "node:timers/promises"
import { Database } from "../../src/database/Database.ts"
import { sql } from "../../src/database/sql.ts"
import { sqlitePlace, tempFolder } from "../support/engines.ts"
import { databaseAt, digest, outcomeOf, range, servicesAt } from "../support/fixtures.ts"

const claim = (name) => NonceStore.claim(digest(name), { expiresAt: 100, now: 0 })
const opened = (place) => Effect.provide(Layer.provide(NonceStore.layerDatabase, databaseAt(place)))
const fill = Effect.forEach(range(300), claim, { concurrency: "unbounded" })

const alter = (statement) => (path) => {
  const connection = new DatabaseSync(path)
  connection.exec(statement)
  connection.close()
}
const overwrite = (edit) => (path) => Fs.writeFileSync(path, edit(Fs.readFileSync(path)))
const cut = (bytes) => (path) => Fs.truncateSync(path, Fs.statSync(path).size - bytes)
const snapshot = (path) => (Fs.existsSync(path) ? Fs.readFileSync(path).toString("base64") : "missing")

// What is done to the file, the reason while it is open, and the reason when it is opened again.
const damage = {
  deleted: [Fs.rmSync, "Missing", "Missing"],
  emptied: [(path) => Fs.truncateSync(path, 0), "Corrupt", "Corrupt"],
  "cut by a page": [cut(4096), "Corrupt", "Corrupt"],
  "cut by one byte": [cut(1), "Corrupt", "Corrupt"],
  "added to": [(path) => Fs.appendFileSync(path, "x"), "Corrupt", "Corrupt"],
  "overwritten with garbage": [overwrite((bytes) => bytes.fill(0x55)), "Corrupt", "Corrupt"],
  "garbage after its first page": [overwrite((bytes) => bytes.fill(0x55, 4096)), "Corrupt", "Corrupt"],
  "damaged in its header": [overwrite((bytes) => bytes.fill(0x55, 0, 16)), "Corrupt", "Corrupt"],
  "of a newer version": [alter("PRAGMA user_version = 3"), "UnsupportedSchema", "UnsupportedSchema"],
  "of another application": [alter("PRAGMA application_id = 7"), "UnsupportedSchema", "UnsupportedSchema"],
  "missing a table": [alter("DROP TABLE approval_nonces"), "UnsupportedSchema", "UnsupportedSchema"],
  "given a trigger": [
    alter("CREATE TRIGGER undo AFTER INSERT ON approval_nonces BEGIN DELETE FROM approval_nonces; END"),
    "UnsupportedSchema",
    "UnsupportedSchema"
  ],
  "switched to WAL": [alter("PRAGMA journal_mode = WAL"), "Insecure", "Insecure"],
  "readable by others": [(path) => Fs.chmodSync(path, 0o640), "Insecure", "Insecure"],
  "behind a symlink": [
    (path) => {
      Fs.renameSync(path, `${path}.real`)
      Fs.symlinkSync(`${path}.real`, path)
    },
    "Insecure",
    "Insecure"
  ],
  ...(process.getuid?.() === 0 && {
    "owned by another user": [(path) => Fs.chownSync(path, 1, 1), "Insecure", "Insecure"]
  })
}

describe("SqliteDatabase", () => {
  it.effect.each(Object.keys(damage))("refuses a file that is %s, and leaves it untouched", (name) =>
    Effect.gen(function* () {
      const [inflict, whileOpen, atOpen] = damage[name]
      const place = sqlitePlace()
      const damaged = yield* Effect.gen(function* () {
        yield* fill
        inflict(place.path)
        const before = snapshot(place.path)
        expect(yield* outcomeOf(claim(0))).toBe(`nonce_store_unavailable ${whileOpen}`)
        expect(yield* outcomeOf(claim("new"))).toBe(`nonce_store_unavailable ${whileOpen}`)
        return before
      }).pipe(opened(place))
      expect(yield* outcomeOf(opened({ ...place, create: name !== "deleted" })(Effect.void))).toBe(
        `store_unavailable ${atOpen}`
      )
      expect(snapshot(place.path)).toBe(damaged)
    })
  )

  it.effect.each([
    ["renamed", Fs.renameSync],
    ["copied", Fs.copyFileSync]
  ])("refuses a fresh database that is %s over the open one", ([, swap]) =>
    Effect.gen(function* () {
      const [place, other] = [sqlitePlace(), sqlitePlace()]
      yield* opened(other)(claim("other"))
      yield* Effect.gen(function* () {
        yield* claim(0)
        swap(other.path, place.path)
        expect(yield* outcomeOf(claim(0))).toBe("nonce_store_unavailable Replaced")
      }).pipe(opened(place))
    })
  )

  it.effect("refuses a file that is cut while a claim waits for its turn", () => {
    const place = sqlitePlace()
    return Effect.gen(function* () {
      yield* fill
      const cutLater = Effect.andThen(
        Effect.sleep("30 millis"),
        Effect.sync(() => cut(100)(place.path))
      )
      yield* Effect.forkChild(
        Database.use((database) => database.transaction(() => cutLater)),
        { startImmediately: true }
      )
      expect(yield* outcomeOf(claim(0))).toBe("nonce_store_unavailable Corrupt")
    }).pipe(Effect.provide(servicesAt(place)))
  })

  it.effect("finds at open a claim whose bytes were changed", () =>
    Effect.gen(function* () {
      const place = sqlitePlace()
      yield* opened(place)(claim(0))
      overwrite((bytes) => {
        bytes[bytes.indexOf(Buffer.from(digest(0).slice(7), "hex").toString("base64")) + 31] ^= 1
        return bytes
      })(place.path)
      expect(yield* outcomeOf(opened(place)(Effect.void))).toBe("store_unavailable Corrupt")
    })
  )

  it.effect("refuses another program's database, in WAL mode too, and leaves it untouched", () =>
    Effect.gen(function* () {
      const place = sqlitePlace()
      alter("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")(place.path)
      Fs.chmodSync(place.path, 0o600)
      const before = snapshot(place.path)
      expect(yield* outcomeOf(opened(place)(Effect.void))).toBe("store_unavailable UnsupportedSchema")
      expect(snapshot(place.path)).toBe(before)

      Fs.writeFileSync(`${place.path}-wal`, "pending")
      expect(yield* outcomeOf(opened(place)(Effect.void))).toBe("store_unavailable Insecure")
      expect(Fs.readFileSync(`${place.path}-wal`, "utf8")).toBe("pending")
    })
  )

  it.effect("creates a private file, with a rollback journal and full syncs", () =>
    Effect.gen(function* () {
      const place = { path: join(tempFolder(), "odd ?#%20 name.db") }
      yield* opened(place)(claim(0))
      for (const file of Fs.readdirSync(dirname(place.path))) {
        expect(file).toMatch(/^odd \?#%20 name\.db(-journal)?$/)
        expect(Fs.statSync(join(dirname(place.path), file)).mode & 0o777).toBe(0o600)
      }
      const settings = Database.use((database) =>
        database.transaction((tx) =>
          tx.run(sql`SELECT * FROM pragma_journal_mode, pragma_synchronous, pragma_fullfsync`)
        )
      )
      expect({ ...(yield* Effect.provide(settings, databaseAt(place)))[0] }).toEqual({
        journal_mode: "persist",
        synchronous: 3,
        fullfsync: 1
      })
    })
  )

  it.effect("opens although an interrupted creation left its draft behind", () =>
    Effect.gen(function* () {
      const place = sqlitePlace()
      Fs.writeFileSync(`${place.path}.${"0".repeat(32)}.tmp`, "")
      expect(yield* opened(place)(claim(0))).toBe(true)
    })
  )

  it.effect("refuses bad options, a missing folder, and a symlink to nowhere", () =>
    Effect.gen(function* () {
      const folder = tempFolder()
      Fs.symlinkSync(join(folder, "nowhere"), join(folder, "link"))
      const failure = (place) => outcomeOf(opened(place)(Effect.void))
      expect(yield* failure({ path: ":memory:" })).toBe("invalid_path")
      expect(yield* failure({ path: join(folder, "db"), lockTimeout: 5 })).toBe("invalid_duration")
      expect(yield* failure({ path: join(folder, "no", "db") })).toBe("store_unavailable Missing")
      expect(yield* failure({ path: join(folder, "link") })).toBe("store_unavailable Insecure")
      expect(Fs.readdirSync(folder)).toEqual(["link"])
    })
  )

  it.effect("waits for a lock without blocking the event loop or needing the TestClock", () => {
    const place = sqlitePlace()
    return Effect.gen(function* () {
      const holder = new DatabaseSync(place.path)
      holder.exec("BEGIN EXCLUSIVE")
      const waiting = yield* Effect.forkChild(claim(0))
      yield* Effect.promise(() => setTimeout(30))
      expect(waiting.pollUnsafe()).toBeUndefined()
      holder.close()
      expect(yield* Fiber.join(waiting)).toBe(true)
    }).pipe(opened(place))
  })

  it.effect("gives up on a lock after lockTimeout, having claimed nothing, and reads beside another reader", () => {
    const place = { ...sqlitePlace(), lockTimeout: "20 millis" }
    return Effect.gen(function* () {
      const holder = new DatabaseSync(place.path)
      holder.exec("BEGIN; SELECT * FROM approval_nonces")
      expect(yield* outcomeOf(claim(0))).toBe("nonce_store_unavailable Locked")
      expect(yield* outcomeOf(ApprovalLedger.list())).toBe("ok")
      holder.close()
      expect(yield* claim(0)).toBe(true)
    }).pipe(Effect.provide(servicesAt(place)))
  })

  it.effect("reports a full disk, and keeps its claims", () =>
    Effect.gen(function* () {
      yield* claim("first")
      yield* Database.use((database) => database.write([sql`PRAGMA max_page_count = 1`]))
      expect(yield* outcomeOf(fill)).toBe("nonce_store_unavailable Full")
      expect(yield* claim("first")).toBe(false)
    }).pipe(Effect.provide(servicesAt(sqlitePlace())))
  )
})
