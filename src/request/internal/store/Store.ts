import * as Effect from "effect/Effect"
import { ApprovalInvalidConfiguration, type ApprovalStoreUnavailable } from "../../../core/ApprovalError.ts"
import { type Database, runOne } from "../../../database/Database.ts"
import { type Rows, sql } from "../../../database/sql.ts"
import type { Secrets } from "../secrets.ts"
import { type Appender, makeAppender } from "./appending.ts"
import { type Loader, makeLoader } from "./loading.ts"
import { makeOutbox, type Outbox } from "./outbox.ts"
import { makeQueries, type Queries } from "./queries.ts"
import { makeRevocationLog, type RevocationLog } from "./revocations.ts"

export interface Store extends Queries {
  readonly database: Database["Service"]
  readonly load: Loader
  readonly append: Appender
  readonly revocations: RevocationLog
  readonly outbox: Outbox
}

const selectSecrets = sql`SELECT name FROM approval_settings WHERE name LIKE 'person:%'`

/** A database remembers the fingerprint of each secret that has sealed in it, and opens only with all of them. */
const checkSecrets = Effect.fnUntraced(function* (database: Database["Service"], secrets: Secrets | undefined) {
  const expectKnown = (rows: Rows) =>
    rows.every(({ name }) => secrets?.some(({ realm }) => realm === name))
      ? Effect.void
      : new ApprovalInvalidConfiguration({ code: "wrong_secret", field: "secret" })
  const reading = runOne(database.read, selectSecrets)
  // A ledger without a secret starts during an outage. Sealed requests would then fail one by one.
  const used = yield* secrets ? reading : Effect.orElseSucceed(reading, () => [])
  yield* expectKnown(used)
  if (secrets === undefined || used.some(({ name }) => name === secrets[0].realm)) return
  yield* database.transaction(
    Effect.fnUntraced(function* (tx) {
      yield* expectKnown((yield* tx.runAll([...database.locks.exclusive, selectSecrets])).at(-1) ?? [])
      tx.atCommit([
        sql`INSERT INTO approval_settings VALUES (${secrets[0].realm}, 'secret') ON CONFLICT (name) DO NOTHING`
      ])
    })
  )
})

export const openStore = (
  database: Database["Service"],
  secrets: Secrets | undefined
): Effect.Effect<Store, ApprovalStoreUnavailable | ApprovalInvalidConfiguration> =>
  Effect.map(checkSecrets(database, secrets), () => {
    const revocations = makeRevocationLog(database, secrets)
    return {
      ...makeQueries(database),
      database,
      revocations,
      load: makeLoader(database, secrets, revocations),
      append: makeAppender(database, secrets),
      outbox: makeOutbox(database)
    }
  })
