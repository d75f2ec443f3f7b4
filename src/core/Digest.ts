/**
 * A SHA-256 digest as text: `sha256:` and 64 lower-case hex digits.
 *
 * @module
 */
import type * as Schema from "effect/Schema"
import * as Format from "./internal/Format.ts"

/** A Schema for digests in your own payloads. */
export const schema: Schema.Codec<string> = Format.digest.schema

/** Whether a value is a well-formed digest. */
export const is: (value: unknown) => value is string = Format.digest.is
