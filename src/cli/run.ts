/** Runs one command, and gives its exit code. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as Predicate from "effect/Predicate"
import { toVisibleJson } from "../core/internal/hiddenText.ts"
import { OPERATOR_VARIABLE } from "../core/internal/operatorMode.ts"
import { exportEvidence, keys, verify } from "./auditing.ts"
import * as Changing from "./changing.ts"
import type { Flags } from "./Command.ts"
import { loadApplication } from "./config.ts"
import { EXIT } from "./exitCodes.ts"
import * as Reading from "./reading.ts"
import { printError, withProgress } from "./terminal.ts"

const COMMANDS = { ...Reading, ...Changing, keys, export: exportEvidence }

export type Name = keyof typeof COMMANDS | "verify"
export type { Flags }

const propertyOf = (error: unknown, name: string): string | undefined =>
  Predicate.hasProperty(error, name) ? String(error[name]) : undefined

/** Whatever is not the library's own refusal comes from the configuration or the arguments. */
const exitCodeOf = (error: unknown): number => {
  const tag = propertyOf(error, "_tag") ?? ""
  if (Predicate.hasProperty(error, "reason") && propertyOf(error.reason, "_tag") === "Corrupt") return EXIT.refused
  if (tag.endsWith("Unavailable")) return EXIT.unavailable
  return /^Approval(?!InvalidArgument|InvalidConfiguration)/.test(tag) ? EXIT.refused : EXIT.misused
}

const execute = (name: Name, subject: string, flags: Flags): Effect.Effect<false | void, unknown> => {
  if (name === "verify") return verify(subject, flags)
  process.env[OPERATOR_VARIABLE] = flags.create ? "create" : name
  const loading = withProgress(
    () => (name === "migrate" ? "Upgrading" : "Opening the database"),
    loadApplication(flags.config)
  )
  return Effect.scoped(Effect.flatMap(loading, (application) => COMMANDS[name](application, subject, flags)))
}

export const run = (name: Name, subject: string, flags: Flags): Promise<number> =>
  execute(name, subject, flags).pipe(
    Effect.matchCause({
      onSuccess: (isSound) => (isSound === false ? EXIT.refused : EXIT.ok),
      onFailure: (cause) => {
        const error = Cause.squash(cause)
        const [code = "misuse", message = "The configuration failed."] = [
          propertyOf(error, "code"),
          propertyOf(error, "message")
        ]
        printError(flags.json ? toVisibleJson({ code, message }) : `${message} (${code})`)
        return exitCodeOf(error)
      }
    }),
    Effect.provideService(Logger.LogToStderr, true),
    Effect.runPromise
  )
