/** Creating, recognising and upgrading our tables in a PostgreSQL schema. */
import * as Effect from "effect/Effect"
import { isSqlError } from "effect/sql/SqlError"
import { type Fault, type RunAll, runOne, unavailable } from "../Database.ts"
import { createStatements, isKnownVersion, SCHEMA_VERSION, tablesOf, upgrade } from "../migrations/migrate.ts"
import type { Dialect } from "../migrations/Step.ts"
import { sql } from "../sql.ts"

const DIALECT: Dialect = {
  asciiText: 'text COLLATE "C"',
  integer: "bigint",
  bytes: "bytea",
  serial: "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
  keyed: "",
  numbered: ""
}

export const tableStatements: ReadonlyArray<string> = [
  ...createStatements(DIALECT),
  "CREATE TABLE approval_schema (version integer PRIMARY KEY)",
  `INSERT INTO approval_schema VALUES (${SCHEMA_VERSION})`
]

/** 0 where there are no tables of ours. */
export const readVersion = Effect.fnUntraced(function* (
  runAll: RunAll,
  schema: string
): Effect.fn.Return<number, Fault> {
  const rows = yield* runOne(
    runAll,
    sql`SELECT tablename, has_schema_privilege(schemaname, 'USAGE') AS is_usable FROM pg_tables WHERE schemaname = ${schema}`
  )
  const found = new Set(rows.map((row) => row.tablename))
  if (!tablesOf(tableStatements).some((table) => found.has(table))) return 0
  // A schema that the role may not use is silently left out of the search path.
  if (rows[0]?.is_usable !== true) return yield* unavailable("AccessDenied")
  const [{ version } = {}, ...others] = yield* runOne(runAll, sql`SELECT version FROM approval_schema`)
  const isKnown = others.length === 0 && isKnownVersion(version)
  return isKnown && tablesOf(createStatements(DIALECT, version)).every((table) => found.has(table))
    ? version
    : yield* unavailable("UnsupportedSchema")
})

const create = Effect.fnUntraced(function* (runAll: RunAll, schema: string) {
  // Even with `IF NOT EXISTS`, creating a schema needs a privilege that its owner may lack.
  const schemas = yield* runOne(runAll, sql`SELECT 1 FROM pg_namespace WHERE nspname = ${schema}`)
  const statements = schemas.length === 0 ? [`CREATE SCHEMA "${schema}"`, ...tableStatements] : tableStatements
  yield* runAll(statements.map((statement) => sql.literal(statement)))
})

// Whoever could use the old tables can use the new ones, even if an administrator made those.
const GRANTS = sql`
  SELECT format('GRANT %s ON %s TO %s', privilege_type, ${tablesOf(createStatements(DIALECT)).join(", ")}::text,
    CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END) AS statement
  FROM pg_class, aclexplode(COALESCE(relacl, acldefault('r', relowner)))
  WHERE pg_class.oid = 'approval_requests'::regclass AND grantee <> current_user::regrole
    AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE')`

const upgradeFrom = Effect.fnUntraced(
  function* (runAll: RunAll, version: number) {
    // The lock waits for the older release's transactions, and keeps new ones from writing what would be lost.
    const [, grants = []] = yield* runAll([sql`LOCK TABLE approval_requests, approval_key_tombstones`, GRANTS])
    yield* upgrade(runAll, DIALECT, version)
    yield* runAll([
      ...grants.map(({ statement }) => sql.literal(String(statement))),
      sql`UPDATE approval_schema SET version = ${SCHEMA_VERSION}`
    ])
  },
  Effect.mapError((error) =>
    isSqlError(error) && error.reason._tag === "AuthorizationError" ? unavailable("NeedsMigration") : error
  )
)

/** Processes that start together take turns, and only the first finds work to do. */
export const createOrUpgrade = Effect.fnUntraced(function* (
  runAll: RunAll,
  schema: string
): Effect.fn.Return<void, Fault> {
  yield* runAll([sql`SELECT 1 FROM pg_advisory_xact_lock(hashtextextended(${`effect-approvals/${schema}`}, 0))`])
  const version = yield* readVersion(runAll, schema)
  if (version === 0) yield* create(runAll, schema)
  else if (version < SCHEMA_VERSION) yield* upgradeFrom(runAll, version)
})

/** PostgreSQL checks each page as it reads it, so this reads them all. */
export const readEveryTable = tablesOf(tableStatements).map((table) => sql.literal(`SELECT count(t.*) FROM ${table} t`))
