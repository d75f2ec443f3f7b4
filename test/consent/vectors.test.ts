import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { ConsentIssuer, ConsentReceipt, ConsentVerifier, NonceStore } from "effect-approvals"
import { camelCased, expectVector, keysOf, setSeconds, vectors } from "../support/vectors.ts"

describe("OpenMed's consent vectors", () => {
  const verify = ({ now, receipt, ...call }) =>
    setSeconds(now).pipe(
      Effect.andThen(ConsentVerifier.verify(receipt, call)),
      Effect.map(({ receiptId }) => ({ receipt_id: receiptId }))
    )

  it.effect.each(vectors("consent"))("$name", (vector) =>
    Effect.provide(
      Effect.forEach(vector.steps, (step) => expectVector(verify(step), step.expect)),
      Layer.provide(ConsentVerifier.layer(camelCased(vector.config)), [keysOf(vector), NonceStore.layerMemory()])
    )
  )

  const accepted = vectors("consent").flatMap((vector) =>
    vector.steps.filter((step) => step.expect.ok).map((step) => ({ ...vector, step }))
  )
  it.effect.each(accepted)("issuing with the values of $name gives its signature", ({ step, ...vector }) =>
    Effect.gen(function* () {
      const fields = camelCased(JSON.parse(step.receipt))
      const issued = yield* Effect.provide(
        ConsentIssuer.issue({ ...fields, arguments: step.arguments }),
        Layer.provide(ConsentIssuer.layer({ keyId: fields.keyId }), keysOf(vector))
      )
      expect(JSON.parse(ConsentReceipt.serialize(issued))).toEqual(JSON.parse(step.receipt))
    })
  )
})

describe("OpenMed's argument digest vectors", () => {
  it.effect.each(vectors("argument-digest"))("$name", (vector) =>
    expectVector(ConsentReceipt.argumentDigest(JSON.parse(vector.json)), vector.expect)
  )
})
