/** What a database remembers of the claims that it has purged, so that none of them can be made again. */
import * as Schema from "effect/Schema"

export const PurgeHistory = Schema.Struct({
  /** The latest expiry purged since the last clock reset. Every claim at or before it is refused. */
  watermark: Schema.Int,
  /** Ranges that cover every expiry ever purged. They outlive a reset, which is what makes a reset safe. */
  spans: Schema.Array(Schema.Tuple([Schema.Natural, Schema.Natural]))
})
export type PurgeHistory = typeof PurgeHistory.Type

type Span = readonly [earliest: number, latest: number]

const MAX_GAPS = 16

export const mayHavePurged = ({ spans, watermark }: PurgeHistory, expiresAt: number): boolean =>
  expiresAt <= watermark || spans.some(([earliest, latest]) => earliest <= expiresAt && expiresAt <= latest)

/** Joins spans across all but the gaps that are widest for their age, as the one left by a clock's jump is. */
const simplify = (spans: ReadonlyArray<Span>): ReadonlyArray<Span> => {
  const sorted = spans.toSorted((a, b) => a[0] - b[0])
  const gaps: Array<Span> = []
  let start = sorted[0]?.[0] ?? 0
  let end = start
  for (const [earliest, latest] of sorted) {
    if (earliest > end + 1) gaps.push([end, earliest])
    end = Math.max(end, latest)
  }

  const weight = ([from, to]: Span): number => (to - from) / (end - to + 1)
  const kept = new Set(gaps.toSorted((a, b) => weight(b) - weight(a)).slice(0, MAX_GAPS))
  const joined: Array<Span> = []
  for (const [from, to] of gaps.filter((gap) => kept.has(gap))) {
    joined.push([start, from])
    start = to
  }
  return [...joined, [start, end]]
}

/** `expiries` must not be empty. */
export const afterPurge = ({ spans, watermark }: PurgeHistory, expiries: ReadonlyArray<number>): PurgeHistory => ({
  watermark: Math.max(watermark, ...expiries),
  spans: simplify([...spans, ...expiries.map((expiry): Span => [expiry, expiry])])
})

export const afterReset = ({ spans }: PurgeHistory): PurgeHistory => ({ watermark: -1, spans })
