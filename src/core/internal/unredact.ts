import * as Redacted from "effect/Redacted"

/** The value inside a `Redacted`, and any other value unchanged. */
export const unredact = (value: unknown): unknown => (Redacted.isRedacted(value) ? Redacted.value(value) : value)
