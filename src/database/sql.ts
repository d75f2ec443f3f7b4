/** Statements as values. Only a `Database` can run one, and it compiles them for its engine. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as SchemaGetter from "effect/SchemaGetter"
import * as Statement from "effect/sql/Statement"

export type Sql = Statement.Fragment
export type Row = Readonly<Record<string, unknown>>
export type Rows = ReadonlyArray<Row>

/** Values become parameters, and statements nest. */
export const sql: ((strings: TemplateStringsArray, ...values: Array<unknown>) => Sql) &
  Pick<Statement.Constructor, "and" | "csv" | "in" | "insert" | "literal" | "or"> = Statement.make(
  Effect.never,
  Statement.makeCompilerSqlite(),
  [],
  undefined
)

/** No statement at all if there are no rows. */
export const insertAll = (table: string, rows: Rows, suffix = ""): ReadonlyArray<Sql> => {
  const [first, ...rest] = rows
  return first ? [sql`INSERT INTO ${sql.literal(table)} ${sql.insert([first, ...rest])} ${sql.literal(suffix)}`] : []
}

/** An integer column, which PostgreSQL gives as a bigint. */
export const IntegerColumn = Schema.Union([Schema.Number, Schema.BigInt]).pipe(
  Schema.decodeTo(Schema.Natural, {
    decode: SchemaGetter.Number(),
    encode: SchemaGetter.passthrough({ strict: false })
  })
)

/** For whatever is read from a table: a field that this release does not know is damage, and is never dropped. */
export const strictly = { onExcessProperty: "error" } as const
