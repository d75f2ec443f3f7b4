/**
 * What a database remembers of the claims that it has purged, so that none of them can be made again.
 *
 * Say that claims expiring from 100 to 160 were purged, and then, under a clock that had jumped ahead, some from 9,000
 * to 9,010. The watermark is 9,010, so once the clock is put right, a fresh claim that expires at 400 is refused. A
 * reset clears the watermark and keeps the spans 100-160 and 9,000-9,010. Now 400 is taken, while 150, which may be a
 * replay, and 9,005 are still refused.
 */
import * as Schema from "effect/Schema"

export const PurgeHistory = Schema.Struct({
  /** The latest expiry purged since the last clock reset. Every claim at or before it is refused. */
  watermark: Schema.Int,
  /** Ranges that cover every expiry ever purged. They outlive a reset, which is what makes a reset safe. */
  spans: Schema.Array(Schema.Tuple([Schema.Natural, Schema.Natural]))
})
export type PurgeHistory = typeof PurgeHistory.Type

type Span = readonly [earliest: number, latest: number]

export const mayHavePurged = ({ spans, watermark }: PurgeHistory, expiresAt: number): boolean =>
  expiresAt <= watermark || spans.some(([earliest, latest]) => earliest <= expiresAt && expiresAt <= latest)

const heaviest = (gaps: ReadonlyArray<Span>, weight: (gap: Span) => number): ReadonlyArray<Span> =>
  gaps.toSorted((a, b) => weight(b) - weight(a)).slice(0, 16)

/**
 * Joins spans across all but the gaps that a clock's jump may have left: the widest, and the widest for their distance
 * from the `present`. That is not the last span's end, which stays in the future after a jump.
 */
const simplify = (spans: ReadonlyArray<Span>, present: number): ReadonlyArray<Span> => {
  const sorted = spans.toSorted((a, b) => a[0] - b[0])
  const gaps: Array<Span> = []
  let start = sorted[0]?.[0] ?? 0
  let end = start
  for (const [earliest, latest] of sorted) {
    if (earliest > end + 1) gaps.push([end, earliest])
    end = Math.max(end, latest)
  }

  const kept = new Set([
    ...heaviest(gaps, ([from, to]) => to - from),
    ...heaviest(gaps, ([from, to]) => (to - from) / Math.max(1, from - present, present - to))
  ])
  const joined: Array<Span> = []
  for (const [from, to] of gaps.filter((gap) => kept.has(gap))) {
    joined.push([start, from])
    start = to
  }
  return [...joined, [start, end]]
}

/** `expiries` must not be empty. */
export const afterPurge = ({ spans, watermark }: PurgeHistory, expiries: ReadonlyArray<number>): PurgeHistory => {
  const latest = Math.max(...expiries)
  return {
    watermark: Math.max(watermark, latest),
    spans: simplify([...spans, ...expiries.map((expiry): Span => [expiry, expiry])], latest)
  }
}

export const afterReset = ({ spans }: PurgeHistory): PurgeHistory => ({ watermark: -1, spans })
