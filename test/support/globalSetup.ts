import { chromiumBinary } from "./chromium.ts"
import { pgbouncerBinary, startPgBouncer } from "./pgbouncer.ts"
import { HOSTILE_DEFAULTS, postgresBinaries, startPostgres } from "./postgresServer.ts"

export default async ({ provide }) => {
  const programs = { PostgreSQL: postgresBinaries, PgBouncer: pgbouncerBinary, Chromium: chromiumBinary }
  for (const [name, found] of Object.entries(programs)) {
    if (found !== undefined) continue
    if (process.env.REQUIRE_PROGRAMS) throw new Error(`REQUIRE_PROGRAMS is set, but ${name} was not found.`)
    console.warn(`Skipping the tests that start ${name}, which is not installed.`)
  }
  if (process.env.TEST_DATABASE_URL) return provide("postgresUrl", process.env.TEST_DATABASE_URL)
  if (postgresBinaries === undefined) return
  const server = await startPostgres(`${HOSTILE_DEFAULTS} -c max_connections=300`)
  const pooler = pgbouncerBinary && (await startPgBouncer(server.port, "transaction"))
  provide("postgresUrl", server.url)
  provide("pooledUrl", pooler?.url)
  return () => {
    pooler?.remove()
    server.remove()
  }
}
