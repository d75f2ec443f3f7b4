import { describe, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { ApprovalReceipt, ApprovalSigner, ApprovalToken, ApprovalVerifier, NonceStore } from "effect-approvals"
import { camelCased, expectVector, keysOf, setSeconds, vectors } from "../support/vectors.ts"

describe("OpenMed's issue vectors", () => {
  it.effect.each(vectors("issue"))("$name", (vector) =>
    setSeconds(vector.now).pipe(
      Effect.andThen(ApprovalSigner.issue(camelCased(vector.input))),
      Effect.map(ApprovalToken.serialize),
      Effect.provide(Layer.provide(ApprovalSigner.layer(camelCased(vector.config)), keysOf(vector))),
      (issued) => expectVector(issued, vector.expect)
    )
  )
})

describe("OpenMed's consume vectors", () => {
  const consume = ({ action_digest, now, reviewer_role, token }) =>
    setSeconds(now).pipe(
      Effect.andThen(ApprovalVerifier.consumeAuthorization(token, camelCased({ action_digest, reviewer_role }))),
      Effect.map(({ consumedAt, expiresAt, receipt, reviewerRole }) => ({
        receipt: ApprovalReceipt.serialize(receipt),
        reviewer_role: reviewerRole,
        consumed_at: consumedAt,
        expires_at: expiresAt
      }))
    )

  it.effect.each(vectors("consume"))("$name", (vector) =>
    Effect.provide(
      Effect.forEach(vector.steps, (step) => expectVector(consume(step), step.expect)),
      Layer.provide(ApprovalVerifier.layer(camelCased(vector.config)), [keysOf(vector), NonceStore.layerMemory()])
    )
  )
})
