// An agent proposes a refund, two people approve it from another service, and it runs once.
import { Console, Effect, Layer, Schema } from "effect"
import {
  Action,
  ApprovalKey,
  ApprovalLedger,
  ApprovalRequest,
  ApprovalSigner,
  KeyProvider,
  Principal,
  QuorumEvaluator,
  Vote
} from "effect-approvals"
import { SqliteDatabase } from "effect-approvals/sqlite"
import assert from "node:assert/strict"
import { generateKeyPairSync, randomBytes } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

// Both services share the action's definition and the secret for pseudonyms.
const Refund = Action.define("refund", Schema.Struct({ order: Schema.String, cents: Schema.Int }))
const refund = { order: "A-1009", cents: 5000 }
const finance = "role:org.example/finance"
const secret = randomBytes(32)
const { privateKey, publicKey } = generateKeyPairSync("ed25519")

// The review service has the private key and no database.
const ReviewService = Layer.provide(
  ApprovalSigner.layer(),
  Layer.unwrap(Effect.map(ApprovalKey.ed25519(privateKey), KeyProvider.layerKey))
)

const review = Effect.fnUntraced(function* (userId: string, request: string) {
  // Here a real service authenticates the person, checks their role, and shows them the refund.
  const reviewer = yield* Principal.pseudonym(secret, userId)
  return Vote.serialize(yield* Vote.approve(Refund, refund, request, { reviewer, reviewerRole: finance }))
}, Effect.provide(ReviewService))

// The executor has the database and the public key, so it cannot approve anything itself.
const folder = mkdtempSync(join(tmpdir(), "approvals-"))
const Executor = Layer.provide(ApprovalLedger.layer(), [
  Layer.unwrap(Effect.map(ApprovalKey.ed25519(publicKey), KeyProvider.layerKey)),
  QuorumEvaluator.layer([
    { actionClass: "refund", requiredCount: 2, allowedReviewerRoles: [finance], distinctRoles: false }
  ]),
  SqliteDatabase.layer({ path: join(folder, "approvals.db") })
])

// Each use opens the database anew, as a restarted process would.
const inExecutor = Effect.provide(Executor)

const program = Effect.gen(function* () {
  const requester = yield* Principal.pseudonym(secret, "support-agent")
  const request = yield* inExecutor(
    ApprovalLedger.open(Refund, refund, { requester, expiresIn: "3 days", key: `refund/${refund.order}` })
  )
  yield* Console.log("The agent proposes a refund of 5000 cents.")

  for (const userId of ["user-1", "user-1", "user-2"]) {
    const vote = yield* review(userId, ApprovalRequest.serialize(request))
    const { approvedCount, requiredCount, state } = yield* inExecutor(ApprovalLedger.submit(vote))
    yield* Console.log(`${userId} approves: ${approvedCount} of ${requiredCount}, ${state}.`)
  }

  let paid = 0
  const execute = ApprovalLedger.execute(Refund, refund, request.id, ({ cents }) =>
    Effect.sync(() => `refunded ${(paid += cents)} cents`)
  ).pipe(Effect.catchTag("ApprovalWrongState", ({ state }) => Effect.succeed(`not run, the request is ${state}`)))

  yield* Console.log(`Execute: ${yield* inExecutor(execute)}.`)
  yield* Console.log(`Execute again after a restart: ${yield* inExecutor(execute)}.`)
  assert.equal(paid, 5000)

  const history = yield* inExecutor(ApprovalLedger.history(request.id))
  yield* Console.log(`History: ${history.map(({ event }) => event).join(", ")}.`)
})

await Effect.runPromise(program).finally(() => rmSync(folder, { recursive: true }))
