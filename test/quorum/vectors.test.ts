import { describe, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import {
  ApprovalVerifier,
  NonceStore,
  QuorumDecision,
  QuorumEvaluator,
  QuorumPolicy,
  QuorumStore
} from "effect-approvals"
import { onEachEngine } from "../support/engines.ts"
import { databaseAt } from "../support/fixtures.ts"
import { camelCased, expectVector, keysOf, setSeconds, vectors } from "../support/vectors.ts"

const authorizationsOf = Effect.fnUntraced(function* (vector) {
  const byLabel = {}
  for (const [label, { clock_skew_seconds, consumed_at, token }] of Object.entries(vector.approvals)) {
    const Verifier = ApprovalVerifier.layer({ clockSkewSeconds: clock_skew_seconds, maxLifetimeSeconds: 86_400 })
    yield* setSeconds(consumed_at)
    byLabel[label] = yield* Effect.provide(
      ApprovalVerifier.consumeAuthorization(token, camelCased(JSON.parse(token))),
      Layer.provide(Verifier, [keysOf(vector), NonceStore.layerMemory()])
    )
  }
  return byLabel
})

const ask = (operation, input, byLabel, policies) =>
  setSeconds(input.now).pipe(
    Effect.andThen(operation({ ...camelCased(input), authorizations: input.approvals.map((label) => byLabel[label]) })),
    Effect.map((decision) => ({
      decision: JSON.parse(QuorumDecision.serialize(decision)),
      satisfied: decision.satisfied
    })),
    Effect.provide(QuorumEvaluator.layer(policies.map(camelCased)))
  )

describe("OpenMed's policy vectors", () => {
  it.effect.each(vectors("quorum-policy"))("$name", ({ expect, policy }) =>
    expectVector(
      Effect.map(QuorumPolicy.make(camelCased(policy)), ({ digest }) => digest),
      expect
    )
  )
})

describe("OpenMed's evaluate vectors", () => {
  it.effect.each(vectors("quorum-evaluate"))("$name", (vector) =>
    Effect.flatMap(authorizationsOf(vector), (byLabel) =>
      expectVector(ask(QuorumEvaluator.evaluate, vector.input, byLabel, vector.policies), vector.expect)
    )
  )
})

onEachEngine("OpenMed's collect vectors", (newPlace) => {
  const collect = (options) => Effect.provide(QuorumStore.collect(options), QuorumStore.layerDatabase)

  it.effect.each(vectors("quorum-collect"))("$name", (vector) =>
    Effect.gen(function* () {
      const byLabel = yield* authorizationsOf(vector)
      const place = { ...newPlace(), clockToleranceSeconds: 0 }
      let database = yield* Layer.build(databaseAt(place))
      for (const step of vector.steps) {
        if (step.reopen) database = yield* Layer.build(databaseAt(place))
        yield* expectVector(
          ask(collect, step, byLabel, step.policies).pipe(Effect.provide(database), Effect.provide(keysOf(vector))),
          step.expect
        )
      }
    })
  )
})
