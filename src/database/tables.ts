/** The one schema that covers every store. Stored databases depend on it: any change needs a version and a migration. */
import * as Schema from "effect/Schema"
import * as SchemaGetter from "effect/SchemaGetter"

export const SCHEMA_VERSION = 1

export interface Dialect {
  /** Text that is compared byte by byte. */
  readonly asciiText: string
  readonly integer: string
  /** A primary key that counts up and is never reused. */
  readonly serial: string
  /** Options for a table stored by its key, and for one stored in order of insertion. */
  readonly keyed: string
  readonly numbered: string
}

export const createStatements = ({ asciiText, integer, keyed, numbered, serial }: Dialect): ReadonlyArray<string> => [
  // Numbered, so that the rows and their index by expiry grow at the end, and a batch touches fewer pages.
  `CREATE TABLE approval_nonces (digest ${asciiText} PRIMARY KEY, expires_at ${integer} NOT NULL)${numbered}`,
  "CREATE INDEX approval_nonces_by_expiry ON approval_nonces (expires_at)",
  `CREATE TABLE approval_nonce_purges (id ${integer} PRIMARY KEY, history TEXT NOT NULL)${keyed}`,
  `INSERT INTO approval_nonce_purges VALUES (1, '{"watermark":-1,"spans":[]}')`,

  `CREATE TABLE approval_slots (slot TEXT PRIMARY KEY, seen_at ${integer} NOT NULL, progress TEXT)${keyed}`,
  "CREATE INDEX approval_slots_by_time ON approval_slots (seen_at)",
  `CREATE TABLE approval_token_tombstones (token_digest TEXT PRIMARY KEY)${keyed}`,

  `CREATE TABLE approval_requests (position ${serial}, id TEXT NOT NULL UNIQUE, ` +
    `idempotency_key TEXT NOT NULL UNIQUE, action_class TEXT NOT NULL, expires_at ${integer} NOT NULL, ` +
    `has_key ${integer} NOT NULL, state TEXT NOT NULL, details TEXT NOT NULL)${numbered}`,
  "CREATE INDEX approval_requests_by_state ON approval_requests (state, position)",
  "CREATE INDEX approval_requests_by_class ON approval_requests (action_class, position)",
  "CREATE INDEX approval_requests_by_both ON approval_requests (action_class, state, position)",
  "CREATE INDEX approval_requests_by_expiry ON approval_requests (state, expires_at)",
  `CREATE TABLE approval_key_tombstones (idempotency_key TEXT PRIMARY KEY)${keyed}`
]

/** An integer column, which PostgreSQL gives as a bigint. */
export const IntegerColumn = Schema.Union([Schema.Number, Schema.BigInt]).pipe(
  Schema.decodeTo(Schema.Natural, {
    decode: SchemaGetter.Number(),
    encode: SchemaGetter.passthrough({ strict: false })
  })
)
