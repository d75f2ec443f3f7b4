/** The list of revocations and reinstatements. It only grows, so a process keeps it and reads just what is new. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import type { ApprovalStoreUnavailable } from "../../../core/ApprovalError.ts"
import { randomHex } from "../../../core/internal/crypto.ts"
import { type Database, runOne, unavailable } from "../../../database/Database.ts"
import { type Row, type Rows, type Sql, sql, strictly } from "../../../database/sql.ts"
import { identify, type Identity, Person } from "../people.ts"
import type { Revocation, Revocations } from "../rules/Facts.ts"
import type { Secrets } from "../secrets.ts"
import { seal, sealerOf, unseal } from "./sealing.ts"

const Body = Schema.Struct({
  /** Random, so that a row of a restored database cannot pass for the one that it replaced. */
  id: Schema.String,
  isRevoked: Schema.Boolean,
  pseudonyms: Schema.Array(Schema.String),
  tenant: Schema.optional(Schema.String),
  by: Schema.String,
  at: Schema.Int
})

// The person's id, from which their pseudonym under a later secret is derived.
const Note = Schema.Struct({ person: Schema.optional(Person), by: Schema.optional(Person) })

const decodeBody = Schema.decodeUnknownSync(Schema.fromJsonString(Body), strictly)
const decodeNote = Schema.decodeUnknownSync(Schema.fromJsonString(Note), strictly)

export const countRevocations: Sql = sql`SELECT COALESCE(MAX(serial), 0) AS count FROM approval_revocations`

export interface RevocationLog {
  /** Runs these statements, and catches up in the same round trip. */
  readonly readWith: (
    statements: ReadonlyArray<Sql>
  ) => Effect.Effect<{ results: ReadonlyArray<Rows>; revocations: Revocations }, ApprovalStoreUnavailable>
  readonly append: (entry: {
    readonly isRevoked: boolean
    readonly who: Identity
    readonly by: Identity
    readonly tenant: string | undefined
  }) => Effect.Effect<void, ApprovalStoreUnavailable>
}

export const makeRevocationLog = (database: Database["Service"], secrets: Secrets | undefined): RevocationLog => {
  const empty = () => ({ bodies: new Array<unknown>(), byPerson: new Map<string, Array<Revocation>>() })
  let known = empty()

  const add = ({ body, note, serial }: Row): void => {
    if (Number(serial) <= known.bodies.length) return
    if (Number(serial) !== known.bodies.length + 1) throw new Error("A revocation is missing")
    const { id, isRevoked, pseudonyms, tenant } = decodeBody(body)
    // A process that has yet to get a new secret still finds its own pseudonym in the list.
    const canOpen = Predicate.isUint8Array(note) && sealerOf(secrets, note) !== undefined
    const person = canOpen ? decodeNote(unseal(secrets, `revocation/${id}`, note)).person : undefined
    const derived = secrets && person ? identify(secrets, person, "person").pseudonyms : []
    for (const pseudonym of new Set([...pseudonyms, ...derived])) {
      known.byPerson.set(pseudonym, [
        ...(known.byPerson.get(pseudonym) ?? []),
        { serial: Number(serial), isRevoked, tenant }
      ])
    }
    known.bodies.push(body)
  }

  const readWith: RevocationLog["readWith"] = Effect.fnUntraced(function* (statements) {
    const asked = known
    const from = asked.bodies.length
    const results = yield* database.read([
      ...statements,
      sql`SELECT * FROM approval_revocations WHERE serial >= ${from} ORDER BY serial`
    ])
    const rows = results.at(-1) ?? []
    const wasRestored =
      rows[0] === undefined
        ? from > 0
        : rows.some(({ body, serial }) => body !== (asked.bodies[Number(serial) - 1] ?? body)) ||
          (from > 0 && Number(rows[0].serial) !== from)
    if (wasRestored && asked === known) known = empty()
    if (asked !== known) return yield* readWith(statements)
    yield* Effect.try({ try: () => rows.forEach(add), catch: () => unavailable("Corrupt") })
    const count = asked.bodies.length
    return {
      results,
      revocations: { count, of: (person) => asked.byPerson.get(person)?.filter(({ serial }) => serial <= count) ?? [] }
    }
  })

  return {
    readWith,
    append: ({ by, isRevoked, tenant, who }) =>
      database.transaction(
        Effect.fnUntraced(function* (tx) {
          // Waits for every step that has not seen this revocation, so that none of them commits after it.
          yield* tx.runAll(database.locks.exclusive)
          const [row] = yield* runOne(tx.runAll, countRevocations)
          const id = randomHex()
          const body: typeof Body.Type = {
            id,
            isRevoked,
            pseudonyms: who.pseudonyms,
            tenant,
            by: by.pseudonyms[0],
            at: tx.now()
          }
          const note = secrets
            ? seal(secrets, `revocation/${id}`, JSON.stringify({ person: who.person, by: by.person }))
            : null
          tx.atCommit([
            sql`INSERT INTO approval_revocations VALUES (${Number(row?.count) + 1}, ${JSON.stringify(body)}, ${note})`
          ])
        })
      )
  }
}
