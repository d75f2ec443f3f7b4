import type * as Effect from "effect/Effect"
import type { Application } from "./config.ts"

export interface Flags {
  readonly config?: string
  readonly json?: boolean
  readonly state?: string
  readonly class?: string
  readonly tenant?: string
  readonly limit?: string
  readonly cursor?: string
  readonly by?: string
  readonly outcome?: "succeeded" | "failed"
  readonly from?: string
  readonly to?: string
  readonly includeInput?: boolean
  readonly omitInput?: boolean
  readonly keys?: string
  readonly create?: boolean
}

/** `subject` is the command's one argument, or empty. It gives `false` if it has found and reported a fault. */
export type Command = (application: Application, subject: string, flags: Flags) => Effect.Effect<false | void, unknown>
