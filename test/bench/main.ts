// `npm run bench` runs every suite and prints Markdown. `npm run bench -- tokens durable` runs some.
import { cpus } from "node:os"
import { postgresBinaries, startPostgres } from "../support/postgresServer.ts"
import { cleanUp } from "./measure.ts"

const chosen = process.argv.slice(2)
const suites =
  chosen.length > 0
    ? chosen
    : ["interfaces", "cycles", "growth", "tokens", "digests", "durable", "quorums", "mcp", "scale"]
const needsPostgres = suites.some((suite) => !["tokens", "digests", "mcp", "scale"].includes(suite))
const postgres = needsPostgres && postgresBinaries !== undefined ? await startPostgres() : undefined

console.log(
  `Node ${process.versions.node}, SQLite ${process.versions.sqlite}, ${cpus().length} cores of ${cpus()[0].model}.`
)
if (needsPostgres && postgres === undefined) console.log("PostgreSQL is not installed, so its rows are left out.")
try {
  for (const suite of suites) await (await import(`./${suite}.ts`)).default(postgres?.url)
} finally {
  await cleanUp()
  postgres?.remove()
}
