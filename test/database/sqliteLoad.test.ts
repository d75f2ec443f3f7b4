import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { SqliteDatabase } from "effect-approvals/sqlite"
import { chmodSync, readFileSync, writeFileSync } from "node:fs"
import { race } from "../support/children.ts"
import { sqlitePlace } from "../support/engines.ts"
import { openRefund, outcomeOf, range, servicesAt } from "../support/fixtures.ts"

it("four processes with 64 callers each never find the file locked", async () => {
  const job = ["flow", { place: sqlitePlace(), items: range(256), concurrency: 64 }]
  const reports = (await race(range(4).map(() => job))).flat()
  expect([reports.length, new Set(reports.map(({ code }) => code))]).toEqual([1024, new Set(["ok"])])
})

it.effect("the full check finds damage to an index of requests, which opening does not read", () =>
  Effect.gen(function* () {
    const place = sqlitePlace()
    const { id } = yield* Effect.provide(openRefund(), servicesAt(place))
    expect(yield* outcomeOf(SqliteDatabase.check(place))).toBe("ok")
    const bytes = readFileSync(place.path)
    bytes[bytes.lastIndexOf(id) + 9] ^= 1
    writeFileSync(place.path, bytes)
    expect(yield* outcomeOf(Effect.provide(Effect.void, servicesAt(place)))).toBe("ok")
    expect(yield* outcomeOf(SqliteDatabase.check(place))).toBe("store_unavailable Corrupt")
  })
)

it.effect("a file that a volume mount has made 0660 is refused with the cure", () =>
  Effect.gen(function* () {
    const place = sqlitePlace()
    const open = Effect.provide(Effect.void, servicesAt(place))
    yield* open
    chmodSync(place.path, 0o660)
    expect((yield* Effect.flip(open)).message).toMatch(/chmod 600.*fsGroupChangePolicy/)
  })
)
