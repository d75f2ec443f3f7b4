// A clinician and a pharmacist approve a medication order across a restart. Editing the order resets them.
import { Console, Effect, Layer, Schema } from "effect"
import {
  Action,
  ApprovalSigner,
  ApprovalVerifier,
  KeyProvider,
  NonceStore,
  QuorumEvaluator,
  QuorumStore
} from "effect-approvals"
import { SqliteDatabase } from "effect-approvals/sqlite"
import assert from "node:assert/strict"
import { randomBytes } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

const Order = Action.define("medication-order", Schema.Struct({ id: Schema.String, milligrams: Schema.Int }))
const clinician = "role:org.example/clinician@1.0.0"
const pharmacist = "role:org.example/pharmacist@1.0.0"
const policy = { actionClass: "medication-order", requiredCount: 2, allowedReviewerRoles: [clinician, pharmacist] }

const folder = mkdtempSync(join(tmpdir(), "approvals-"))
const Service = Layer.mergeAll(ApprovalSigner.layer(), ApprovalVerifier.layer(), QuorumStore.layerDatabase).pipe(
  Layer.provide([KeyProvider.layerKey(randomBytes(32)), NonceStore.layerDatabase, QuorumEvaluator.layer([policy])]),
  Layer.provide(SqliteDatabase.layer({ path: join(folder, "approvals.db") }))
)

// Each step opens the database anew, as a restarted process would.
const step = Effect.fnUntraced(function* (
  label: string,
  order: { id: string; milligrams: number },
  approvers: ReadonlyArray<string>
) {
  const actionDigest = yield* Order.digest(order)
  const authorizations = yield* Effect.forEach(approvers, (reviewerRole) =>
    Effect.flatMap(ApprovalSigner.issue({ actionDigest, reviewerRole, expiresIn: "10 minutes" }), (token) =>
      ApprovalVerifier.consumeAuthorization(token, { actionDigest, reviewerRole })
    )
  )
  const decision = yield* QuorumStore.collect({
    // The slot stays the same while the order is edited.
    progressDigest: yield* Action.digest({ slot: "medication-order", draft: "7d0c1f5e9b2a4c63" }),
    actionClass: "medication-order",
    actionDigest,
    requesterRole: "role:org.example/agent",
    authorizations
  })
  const verdict = decision.satisfied ? "satisfied" : "not satisfied"
  yield* Console.log(`${label}: ${decision.approvedCount} of ${decision.requiredCount}, ${verdict}`)
  return decision.approvedCount
}, Effect.provide(Service))

const program = Effect.gen(function* () {
  const order = { id: "M-204", milligrams: 5 }
  assert.equal(yield* step("The clinician approves", order, [clinician]), 1)
  assert.equal(yield* step("After a restart, the pharmacist approves", order, [pharmacist]), 2)
  assert.equal(yield* step("The dose is edited", { ...order, milligrams: 50 }, []), 0)
  assert.equal(yield* step("The edit is undone", order, []), 0)
})

await Effect.runPromise(program).finally(() => rmSync(folder, { recursive: true }))
