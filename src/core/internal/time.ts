import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"

/** A `Duration`, or text such as `"5 minutes"`. A bare number is refused: Effect would read 3600 as 3.6 seconds. */
export type TimeSpan = Duration.Duration | `${number} ${Duration.Unit}`

const UNITS = /^\S+\s+[a-z]+$/

const isWritten = (value: unknown): value is TimeSpan =>
  Duration.isDuration(value) || (Predicate.isString(value) && UNITS.test(value))

const measure = (span: unknown): number => {
  const parsed = isWritten(span) ? Duration.fromInput(span) : undefined
  return parsed?._tag === "Some" ? Duration.toMillis(parsed.value) : NaN
}

export const TimeSpan: Schema.Codec<TimeSpan> = Schema.declare((value): value is TimeSpan => measure(value) >= 0)

interface DurationCheck {
  readonly refuse: (code: "invalid_duration", field: string) => never
}

// Parsing the text takes a fifth of the time of issuing a token, and callers repeat one value.
let last: { readonly span: TimeSpan; readonly millis: number } = { span: "0 millis", millis: 0 }

export const readMillis = (check: DurationCheck, span: TimeSpan, field: string): number => {
  if (span !== last.span) last = { span, millis: measure(span) }
  return last.millis >= 0 && last.millis < Infinity ? last.millis : check.refuse("invalid_duration", field)
}

export const unixSeconds = (clock: Clock.Clock): number => Math.floor(clock.currentTimeMillisUnsafe() / 1000)

export const nowInSeconds: Effect.Effect<number> = Effect.clockWith((clock) => Effect.succeed(unixSeconds(clock)))

/** For waiting on the outside world, which goes on while a `TestClock` stands still. */
export const onLiveClock: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R> = Effect.provideService(
  Clock.Clock,
  Clock.Clock.defaultValue()
)
