/**
 * A reviewer's role: `role:NAMESPACE/NAME[@X.Y.Z]`, such as `role:org.example/pharmacist@1.0.0`.
 *
 * A role is a label that developers write. It never names a person or a record.
 *
 * @module
 */
import type * as Schema from "effect/Schema"
import * as Format from "./internal/Format.ts"

/** A Schema for roles in your own payloads. */
export const schema: Schema.Codec<string> = Format.role.schema

/** Whether a value is a well-formed role. */
export const is: (value: unknown) => value is string = Format.role.is

/** The role without its version. Quorums count two versions of one role as the same role. */
export const withoutVersion = (role: string): string => {
  const at = role.indexOf("@")
  return at === -1 ? role : role.slice(0, at)
}
