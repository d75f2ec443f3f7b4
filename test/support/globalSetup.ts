import { postgresBinaries, startPostgres } from "./postgresServer.ts"

export default async ({ provide }) => {
  if (process.env.REQUIRE_POSTGRES && postgresBinaries === undefined) {
    throw new Error("REQUIRE_POSTGRES is set, but initdb and pg_ctl were not found.")
  }
  if (process.env.TEST_DATABASE_URL) return provide("postgresUrl", process.env.TEST_DATABASE_URL)
  if (postgresBinaries === undefined) {
    return console.warn("Skipping the PostgreSQL tests: install PostgreSQL, or set TEST_DATABASE_URL.")
  }
  const server = await startPostgres()
  provide("postgresUrl", server.url)
  return server.remove
}
