import { PgClient } from "@effect/sql-pg"
import { Effect, Layer, Redacted } from "effect"
import { NonceStore } from "effect-approvals"
import { randomBytes } from "node:crypto"
import { DatabaseSync } from "node:sqlite"
import { databaseAt, expected, range } from "../support/fixtures.ts"
import { compare, inEffect, inPlainCode, newPath, peerRow, peerTable, received, runnerFor } from "./measure.ts"
import { fastJwt } from "./peers.ts"
import { consuming, tokenServices } from "./tokens.ts"

export const durableServices = (place) => tokenServices(Layer.provide(NonceStore.layerDatabase, databaseAt(place)))

const commitForEachClaim = () => {
  const database = new DatabaseSync(newPath())
  database.exec("PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA")
  database.exec("CREATE TABLE nonces (digest TEXT PRIMARY KEY, expires_at INTEGER NOT NULL) WITHOUT ROWID")
  const insert = database.prepare("INSERT INTO nonces VALUES (?, ?) ON CONFLICT DO NOTHING")
  const peer = fastJwt()
  const claim = (id, expiresAt) => insert.run(id, expiresAt).changes === 1
  return inPlainCode(
    () => received(peer.issue(expected)),
    (token) => peer.consume(token, expected, claim)
  )
}

export default async (postgresUrl) => {
  peerTable("Durable claims")
  // A file's place on the disk shifts its times by a few percent, so each side takes turns on five files.
  const onFiveFiles = async (make) => {
    const contenders = await Promise.all(range(5).map(make))
    let turn = 0
    return (count) => contenders[turn++ % 5](count)
  }
  const callers = (concurrency) =>
    onFiveFiles(async () => consuming(await runnerFor(durableServices({ path: newPath() })), concurrency))
  const [plain, one, many] = [await onFiveFiles(commitForEachClaim), await callers(1), await callers(64)]

  const alone = await compare(100, [one, plain], 75)
  peerRow("Consume on SQLite, 1 caller", alone[0], "a commit for each claim", alone[1])
  // Sixteen times the work for 64 callers, so that their turn takes about as long as the peer's.
  const together = await compare(128, [(count) => many(count * 16), plain], 45)
  peerRow("Consume on SQLite, 64 callers", together[0] / 16, "a commit for each claim", together[1])

  if (postgresUrl === undefined) return
  const ours = await runnerFor(durableServices({ url: postgresUrl, schema: "bench_claims", maxConnections: 10 }))
  const theirs = await runnerFor(PgClient.layer({ url: Redacted.make(postgresUrl), maxConnections: 10 }))
  const sql = await theirs(PgClient.PgClient)
  await theirs(sql`CREATE TABLE plain_nonces (digest bytea PRIMARY KEY, expires_at bigint NOT NULL)`)

  const newDigest = Effect.sync(() => randomBytes(32))
  const claim = (bytes) => NonceStore.claim(`sha256:${bytes.toString("hex")}`, { expiresAt: 900, now: 0 })
  const insert = (bytes) => sql`INSERT INTO plain_nonces VALUES (${bytes}, 900) ON CONFLICT DO NOTHING RETURNING 1`
  for (const [concurrency, count] of [
    [1, 300],
    [64, 6400]
  ]) {
    const times = await compare(count, [
      inEffect(ours, newDigest, claim, concurrency),
      inEffect(theirs, newDigest, insert, concurrency)
    ])
    peerRow(
      `Claim on PostgreSQL, ${concurrency} ${concurrency === 1 ? "caller" : "callers"}`,
      times[0],
      "an INSERT for each claim",
      times[1]
    )
  }
}
