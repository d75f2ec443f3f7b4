/** The commands that change something. Each is one call of the ledger. */
import * as Effect from "effect/Effect"
import { SCHEMA_VERSION } from "../database/migrations/migrate.ts"
import type { Status } from "../request/ApprovalLedger.ts"
import { pseudonym } from "../request/internal/formats.ts"
import type { Who } from "../request/Principal.ts"
import { withoutDigest } from "../review/internal/viewing.ts"
import type { Command, Flags } from "./Command.ts"
import { printJson, printLines, withProgress } from "./terminal.ts"

const who = (given = ""): Who => (pseudonym.is(given) ? given : { id: given })

const actor = ({ by }: Flags) => ({ by: by === undefined ? undefined : who(by) })

const tell = ({ json }: Flags, value: unknown, words: string): Effect.Effect<void> =>
  json ? printJson(value, 2) : printLines([words])

const tellState =
  (flags: Flags, suffix = "") =>
  (status: Status) =>
    tell(flags, withoutDigest(status), `${status.request.id} is ${status.state}${suffix}.`)

export const cancel: Command = ({ ledger }, id, flags) =>
  Effect.flatMap(ledger.cancel(id, actor(flags)), tellState(flags))

export const resolve: Command = ({ ledger }, id, flags) =>
  Effect.flatMap(ledger.resolve(id, { outcome: flags.outcome ?? "failed", by: who(flags.by) }), tellState(flags))

export const erase: Command = ({ ledger }, id, flags) =>
  Effect.flatMap(ledger.erase(id, actor(flags)), tellState(flags, ", and its content is erased"))

const where = ({ tenant }: Flags): string => (tenant === undefined ? "in every tenant" : `in ${tenant}`)

export const revoke: Command = ({ ledger }, person, flags) =>
  Effect.andThen(
    withProgress(() => "Revoking", ledger.revoke(who(person), { by: who(flags.by), tenant: flags.tenant })),
    tell(
      flags,
      { revoked: person, tenant: flags.tenant },
      `${person} is revoked ${where(flags)}. Their approvals of open requests are void.`
    )
  )

export const reinstate: Command = ({ ledger }, person, flags) =>
  Effect.andThen(
    ledger.reinstate(who(person), { by: who(flags.by), tenant: flags.tenant }),
    tell(flags, { reinstated: person, tenant: flags.tenant }, `${person} may approve again ${where(flags)}.`)
  )

export const prune: Command = ({ ledger }, _, flags) =>
  Effect.flatMap(
    withProgress(() => "Pruning", ledger.prune),
    (pruned) => tell(flags, { pruned }, `Pruned ${pruned} requests.`)
  )

/** Opening the database has done the work. */
export const migrate: Command = (_, __, flags) =>
  tell(flags, { version: SCHEMA_VERSION }, `The database is at version ${SCHEMA_VERSION}.`)
