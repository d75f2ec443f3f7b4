import { describe, expect, it } from "vitest"
import { ExpiringKeys } from "../../src/nonce/internal/ExpiringKeys.ts"
import { afterPurge, afterReset, mayHavePurged } from "../../src/nonce/internal/PurgeHistory.ts"
import { range, seeded } from "../support/fixtures.ts"

describe("ExpiringKeys", () => {
  it("agrees with a plain Map over random sets and purges", () => {
    const random = seeded("keys")
    const keys = new ExpiringKeys()
    const model = new Map()
    let now = 0
    for (const step of range(3000)) {
      const expiresAt = now + 1 + random.below(200)
      keys.set(`key-${step}`, expiresAt)
      model.set(`key-${step}`, expiresAt)
      if (random.below(5) > 0) continue

      now += random.pick([1, 5, 20, 20, 300])
      const expired = [...model].filter(([, expiry]) => expiry <= now)
      for (const [key] of expired) model.delete(key)
      expect(keys.purge(now, Infinity)).toBe(Math.max(...expired.map(([, expiry]) => expiry)))
      expect(new Map(keys.keys().map((key) => [key, keys.expiryOf(key)]))).toEqual(model)
      expect(keys.size).toBe(model.size)
    }
  })

  it("purges the earliest keys up to its limit, or all keys at once if all have expired", () => {
    const keys = new ExpiringKeys()
    for (const expiry of [5, 3, 9, 1, 4]) keys.set(`k${expiry}`, expiry)
    expect([keys.purge(8, 2), keys.size]).toEqual([3, 3])
    expect([keys.purge(9, 1), keys.size]).toEqual([9, 0])
  })

  it("keeps a key that was set again with a later expiry", () => {
    const keys = new ExpiringKeys()
    keys.set("a", 1)
    keys.set("a", 5)
    keys.purge(1, 10)
    expect(keys.expiryOf("a")).toBe(5)
  })
})

describe("PurgeHistory", () => {
  const empty = { watermark: -1, spans: [] }

  it("covers every purged expiry through any resets, in bounded space", () => {
    const random = seeded("history")
    const purged = []
    let history = empty
    for (const _ of range(200)) {
      const base = random.below(10 ** (1 + random.below(9)))
      const expiries = range(1 + random.below(5)).map(() => base + random.below(50))
      purged.push(...expiries)
      history = afterReset(afterPurge(history, expiries))
      expect(purged.filter((expiry) => !mayHavePurged(history, expiry))).toEqual([])
      expect(history.spans.length).toBeLessThanOrEqual(33)
    }
  })

  it("joins neighbours and keeps gaps", () => {
    const history = afterPurge(afterPurge(empty, [12, 10, 11, 14]), [3])
    expect(history).toEqual({
      watermark: 14,
      spans: [
        [3, 3],
        [10, 12],
        [14, 14]
      ]
    })
    expect(range(16).filter((expiry) => mayHavePurged(afterReset(history), expiry))).toEqual([3, 10, 11, 12, 14])
  })

  it.each([
    [365, 7],
    [3650, 30],
    [1, 3650],
    [365, 366]
  ])("takes claims again after jumps of %i and then %i days", (...jumps) => {
    const [day, today] = [86_400, 1_800_000_000]
    let history = empty
    const purgeFrom = (start) => range(40).forEach((minute) => (history = afterPurge(history, [start + 60 * minute])))
    for (const [index, days] of jumps.entries()) {
      purgeFrom(today + index * 3600)
      purgeFrom(today + days * day)
      history = afterReset(history)
    }
    purgeFrom(today + 7200)
    const noons = range(3700).map((days) => today + days * day + day / 2)
    expect(noons.filter((expiry) => mayHavePurged(afterReset(history), expiry))).toEqual([])
  })

  it("keeps the gap of a short jump open after years of longer idle spells", () => {
    const week = 7 * 86_400
    let history = empty
    for (const index of range(150)) history = afterPurge(history, [index * week])
    for (const minute of range(30)) history = afterPurge(history, [149 * week + 7200 + 60 * minute])
    expect(mayHavePurged(afterReset(history), 149 * week + 3600)).toBe(false)
  })
})
