import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { QuorumEvaluator, QuorumStore } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { TestClock } from "effect/testing"
import { Database } from "../../src/database/Database.ts"
import { onEachEngine, rawSql } from "../support/engines.ts"
import {
  authorize,
  codeOf,
  collect,
  databaseAt,
  digest,
  finance,
  range,
  refundPolicy,
  role,
  seeded,
  servicesAt,
  support
} from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"

const countAfter = (...args) => Effect.map(collect(...args), (decision) => decision.approvedCount)

/** The rules of a collect, written as plainly as possible. */
const makeModel = () => {
  const [slots, tombstones] = [new Map(), new Set()]
  let watermark = 0
  return ({ actionDigest, approvals, now, policy, requesterRole, slot }) => {
    if (now < watermark) return "clock_rollback"
    watermark = now
    const binding = JSON.stringify([actionDigest, policy, requesterRole])
    const kept = slots.get(slot)?.binding === binding ? slots.get(slot).kept : []
    for (const approval of approvals) {
      const isEligible =
        !tombstones.has(approval) &&
        approvals.filter((other) => other === approval).length === 1 &&
        approval.receipt.actionDigest === actionDigest &&
        policy.allowedReviewerRoles.includes(approval.reviewerRole) &&
        approval.reviewerRole !== requesterRole &&
        approval.consumedAt <= now
      if (isEligible) kept.push(approval)
      tombstones.add(approval)
    }
    slots.set(slot, { binding, kept })
    const live = kept.filter(({ expiresAt }) => now < expiresAt)
    const isLowest = (one) =>
      live.every(
        (other) => other.reviewerRole !== one.reviewerRole || one.receipt.tokenDigest <= other.receipt.tokenDigest
      )
    return live
      .filter((one) => !policy.distinctRoles || isLowest(one))
      .map(({ receipt }) => receipt.tokenDigest)
      .sort()
  }
}

onEachEngine("QuorumStore", (newPlace) => {
  it.effect("agrees with a model over random collects, edits, reopenings and clock moves", () =>
    Effect.gen(function* () {
      const random = seeded("quorum")
      const rarely = (usual, ...others) => (random.below(12) === 0 ? random.pick(others) : usual)
      const place = { ...newPlace(), clockToleranceSeconds: 0 }
      const model = makeModel()
      const [pool, sizes] = [[], new Set()]
      let database = yield* Layer.build(databaseAt(place))
      let [now, actionDigest, requesterRole, distinctRoles] = [1000, digest(0), role("agent"), true]

      for (const _ of range(300)) {
        now += rarely(random.below(5), -3, 40)
        actionDigest = rarely(actionDigest, digest(0), digest(1))
        requesterRole = rarely(requesterRole, role("agent"), role("agent"), finance)
        distinctRoles = rarely(distinctRoles, true, false)
        if (random.below(40) === 0) database = yield* Layer.build(databaseAt(place))

        yield* setSeconds(now + rarely(0, 2))
        const options = { actionDigest: rarely(actionDigest, digest(2)), expiresIn: `${1 + random.below(60)} seconds` }
        pool.push(yield* authorize(rarely(random.pick([finance, support]), role("intern")), options))
        const approvals = [pool.at(-1), ...range(random.below(2)).map(() => random.pick(pool.slice(-5)))]
        const [slot, policy] = [random.below(2), { ...refundPolicy, distinctRoles }]

        yield* setSeconds(now)
        const actual = yield* collect(slot, approvals, { actionDigest, requesterRole }).pipe(
          Effect.match({ onSuccess: (decision) => decision.receiptDigests, onFailure: (error) => error.code }),
          Effect.provide(Layer.provide(QuorumStore.layerDatabase, QuorumEvaluator.layer([policy]))),
          Effect.provide(database)
        )
        expect(actual).toEqual(model({ slot, actionDigest, policy, requesterRole, approvals, now }))
        sizes.add(Array.isArray(actual) ? actual.length : actual)
      }
      expect([...sizes]).toEqual(expect.arrayContaining([0, 1, 2, 3, "clock_rollback"]))
    }).pipe(Effect.provide(TestApprovals.layer()))
  )

  it.effect("reads the clock while it holds the lock", () =>
    Effect.gen(function* () {
      const database = yield* Database
      // A rival gets in at a later second, after this collect has been called.
      const rival = Effect.andThen(TestClock.adjust("10 seconds"), collect("slot"))
      const services = yield* Effect.context()
      const delayed = {
        ...database,
        transaction: (body) => Effect.andThen(Effect.provide(rival, services), database.transaction(body))
      }
      const code = Effect.provide(codeOf(collect("slot")), QuorumStore.layerDatabase)
      expect(yield* Effect.provideService(code, Database, delayed)).toBe("ok")
    }).pipe(Effect.provide(servicesAt(newPlace())))
  )

  it.effect("recovers from a clock that jumped ahead, voiding partial approvals and keeping tombstones", () =>
    Effect.gen(function* () {
      const first = yield* authorize(finance)
      yield* collect("slot", [first])
      yield* setSeconds(4_000_000_000)
      yield* collect("other")
      yield* setSeconds(1)
      expect(yield* codeOf(collect("slot"))).toBe("clock_rollback")
      yield* QuorumStore.resetClock
      expect(yield* countAfter("slot", [first])).toBe(0)
      expect(yield* countAfter("slot", [yield* authorize(finance)])).toBe(1)
    }).pipe(Effect.provide(servicesAt(newPlace())))
  )

  it.effect("keeps only eligible approvals in a slot, and only until they expire", () => {
    const place = newPlace()
    const kept = Effect.map(
      rawSql(place, "SELECT progress FROM approval_slots"),
      ([row]) => JSON.parse(row.progress).approvals
    )
    return Effect.gen(function* () {
      yield* collect("slot", [yield* authorize(finance), yield* authorize(role("intern"))])
      expect(yield* kept).toHaveLength(1)
      yield* TestClock.adjust("5 minutes")
      yield* collect("slot")
      expect(yield* kept).toEqual([])
    }).pipe(Effect.provide(servicesAt(place)))
  })

  it.effect.each([
    `'{'`,
    `'{}'`,
    `REPLACE(progress, 'role:', 'boss:')`,
    `REPLACE(progress, '"role"', '"extra":1,"role"')`
  ])("fails closed on the malformed row %s, and collects nothing", (malformed) => {
    const place = newPlace()
    return Effect.gen(function* () {
      yield* collect("slot", [yield* authorize(finance)])
      yield* rawSql(place, `UPDATE approval_slots SET progress = ${malformed}`)
      const second = yield* authorize(support)
      expect(yield* Effect.flip(collect("slot", [second]))).toMatchObject({
        code: "store_unavailable",
        reason: { _tag: "Corrupt" }
      })
      expect(yield* countAfter("other", [second])).toBe(1)
    }).pipe(Effect.provide(servicesAt(place)))
  })

  it.effect("fails closed on an approval that is stored twice", () => {
    const place = newPlace()
    return Effect.gen(function* () {
      yield* collect("slot", [yield* authorize(finance)])
      const progress = JSON.parse((yield* rawSql(place, "SELECT progress FROM approval_slots"))[0].progress)
      progress.approvals.push(progress.approvals[0])
      yield* rawSql(place, `UPDATE approval_slots SET progress = '${JSON.stringify(progress)}'`)
      expect(yield* codeOf(collect("slot"))).toBe("store_unavailable")
    }).pipe(Effect.provide(servicesAt(place)))
  })

  it.effect("rolls the whole collect back when its last statement fails", () => {
    const place = newPlace()
    return Effect.gen(function* () {
      yield* collect("other")
      // The second slot's row then breaks the index, after its tombstone is written.
      yield* rawSql(place, "CREATE UNIQUE INDEX fault ON approval_slots ((progress IS NULL))")
      const approval = yield* authorize(finance)
      expect(yield* codeOf(collect("slot", [approval]))).toBe("store_unavailable")
      yield* rawSql(place, "DROP INDEX fault")
      expect(yield* countAfter("slot", [approval])).toBe(1)
    }).pipe(Effect.provide(servicesAt(place)))
  })
})
