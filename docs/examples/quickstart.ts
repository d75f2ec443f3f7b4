// A reviewer approves one refund. It runs once; after a restart, the replay and an edited refund are refused.
import { Console, Effect, Layer, Schema } from "effect"
import { Action, ApprovalSigner, ApprovalToken, ApprovalVerifier, KeyProvider, NonceStore } from "effect-approvals"
import { SqliteDatabase } from "effect-approvals/sqlite"
import assert from "node:assert/strict"
import { randomBytes } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

const Refund = Action.define("refund", Schema.Struct({ order: Schema.String, cents: Schema.Int }))
const reviewerRole = "role:org.example/finance"
const refund = { order: "A-1009", cents: 5000 }

// A real application loads its key with KeyProvider.layerConfig, and keeps its database.
const Keys = KeyProvider.layerKey(randomBytes(32))
const folder = mkdtempSync(join(tmpdir(), "approvals-"))

// The reviewer's side: authenticate the person, show them the refund, then sign.
const approve = Effect.gen(function* () {
  const actionDigest = yield* Refund.digest(refund)
  const token = yield* ApprovalSigner.issue({ actionDigest, reviewerRole, expiresIn: "5 minutes" })
  yield* Console.log(`A reviewer approves a refund of ${refund.cents} cents for order ${refund.order}.`)
  return ApprovalToken.serialize(token)
}).pipe(Effect.provide(Layer.provide(ApprovalSigner.layer(), Keys)))

// The executor's side: the handler runs only with an unused token for its exact input.
const sendRefund = ApprovalVerifier.guard(Refund, { reviewerRole }, ({ cents }) =>
  Effect.succeed(`refunded ${cents} cents`)
)

const Executor = ApprovalVerifier.layer().pipe(
  Layer.provide([Keys, NonceStore.layerDatabase]),
  Layer.provide(SqliteDatabase.layer({ path: join(folder, "approvals.db") }))
)

// Each attempt opens the database anew, as a restarted process would.
const attempt = (label: string, input: typeof refund, token: string) =>
  sendRefund(input, token).pipe(
    Effect.map(({ result }) => result),
    Effect.catchTag(["ApprovalReplayed", "ApprovalActionMismatch"], ({ code }) => Effect.succeed(`refused (${code})`)),
    Effect.tap((outcome) => Console.log(`  ${label}: ${outcome}`)),
    Effect.provide(Executor)
  )

const program = Effect.gen(function* () {
  const token = yield* approve
  assert.equal(yield* attempt("The executor runs it", refund, token), "refunded 5000 cents")
  assert.equal(
    yield* attempt("The store is reopened, and the token is sent again", refund, token),
    "refused (replayed)"
  )

  const edited = { ...refund, cents: 500_000 }
  assert.equal(yield* attempt("The amount is edited to 500000", edited, yield* approve), "refused (action_mismatch)")
})

await Effect.runPromise(program).finally(() => rmSync(folder, { recursive: true }))
