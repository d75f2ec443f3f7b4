import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { ApprovalLedger, NonceStore } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { readFileSync, writeFileSync } from "node:fs"
import { onEachEngine, rawSql, sqlitePlace } from "../support/engines.ts"
import {
  authorize,
  collect,
  digest,
  executeRefund,
  finance,
  openRefund,
  outcomeOf,
  role,
  servicesAt
} from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"
import { SAVED_AT } from "./stored/scenario.ts"

const stored = (name) => readFileSync(new URL(`./stored/${name}`, import.meta.url))

/** PostgreSQL gets its own saved tables, filled with the rows of the saved SQLite file. */
const restore = Effect.fnUntraced(function* (version, place) {
  const file = place.url === undefined ? place : sqlitePlace()
  writeFileSync(file.path, stored(`${version}.sqlite`), { mode: 0o600 })
  if (place === file) return

  const statements = String(stored(`${version}.postgres.sql`))
    .split(";\n")
    .filter(Boolean)
  for (const statement of [`CREATE SCHEMA ${place.schema}`, ...statements]) yield* rawSql(place, statement)
  const tables = yield* rawSql(
    file,
    "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('approval_instance', 'sqlite_sequence')"
  )
  for (const { name } of tables) {
    yield* rawSql(place, `DELETE FROM ${name}`)
    for (const { position: _, ...row } of yield* rawSql(file, `SELECT * FROM ${name}`)) {
      yield* rawSql(
        place,
        `INSERT INTO ${name} (${Object.keys(row)}) VALUES (${Object.values(row).map((value) => `'${value}'`)})`
      )
    }
  }
})

onEachEngine("a stored database", (newPlace) => {
  it.effect.each(["v1"])("of schema %s opens whole", (version) =>
    Effect.gen(function* () {
      const place = newPlace()
      yield* restore(version, place)
      yield* setSeconds(SAVED_AT)
      const collected = yield* Effect.provide(
        authorize(finance, { nonce: `nonce_${"1".repeat(32)}` }),
        TestApprovals.layer()
      )

      yield* Effect.gen(function* () {
        expect(yield* NonceStore.claim(digest("live"), { expiresAt: 2000, now: SAVED_AT })).toBe(false)
        expect(yield* outcomeOf(NonceStore.claim(digest("purged"), { expiresAt: 50, now: 0 }))).toBe("clock_rollback")
        expect([(yield* collect("slot")).approvedCount, (yield* collect("other", [collected])).approvedCount]).toEqual([
          1, 0
        ])

        const { items } = yield* ApprovalLedger.list()
        expect(items.map(({ state, votes }) => `${state} ${votes.length}`)).toEqual([
          "approved 2",
          "succeeded 2",
          "denied 1"
        ])
        expect(yield* ApprovalLedger.history(items[1].request.id)).toHaveLength(6)
        expect(yield* outcomeOf(openRefund({ key: "pruned" }))).toBe("request_pruned")
        expect(
          yield* outcomeOf(executeRefund(yield* openRefund({ key: "approved", requesterRole: role("agent") })))
        ).toBe("ok")
      }).pipe(Effect.provide(servicesAt({ ...place, create: false })))
    })
  )
})
