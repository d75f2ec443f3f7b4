import type * as Effect from "effect/Effect"
import type { Fault, RunAll } from "../Database.ts"

/** The words in which the engines' tables differ. */
export interface Dialect {
  /** Text that is compared byte by byte. */
  readonly asciiText: string
  readonly integer: string
  readonly bytes: string
  /** A primary key that counts up and is never reused. */
  readonly serial: string
  /** Options for a table stored by its key, and for one stored in order of insertion. */
  readonly keyed: string
  readonly numbered: string
}

/** Takes the tables from one version to the next. A released step never changes, and uses no code that might. */
export interface Step {
  readonly create: (dialect: Dialect) => ReadonlyArray<string>
  /** Moves the stored rows. A new database has none, and skips this. */
  readonly copy?: (runAll: RunAll) => Effect.Effect<void, Fault>
  /** Tables that `copy` has replaced. Dropping them makes a process of the older release fail instead of write. */
  readonly drop?: ReadonlyArray<string>
}
