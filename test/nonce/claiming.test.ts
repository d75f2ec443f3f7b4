import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { NonceStore } from "effect-approvals"
import { sqlitePlace } from "../support/engines.ts"
import { digest, outcomeOf, servicesAt } from "../support/fixtures.ts"

it.effect("a store's own defect has the reason Unknown", () =>
  Effect.map(outcomeOf(NonceStore.claim(digest(1), { expiresAt: 9, now: 0 })), (outcome) =>
    expect(outcome).toBe("nonce_store_unavailable Unknown")
  ).pipe(Effect.provide(Layer.succeed(NonceStore.NonceStore, { claim: () => Effect.die("bug") })))
)

it.effect("a batch purges by its slowest caller's clock", () =>
  Effect.gen(function* () {
    const claim = (name, expiresAt, now) => NonceStore.claim(digest(name), { expiresAt, now })
    yield* claim("a", 10, 0)
    expect(yield* Effect.all([claim("b", 10, 9), claim("c", 99, 50)], { concurrency: 2 })).toEqual([true, true])
  }).pipe(Effect.provide(servicesAt(sqlitePlace())))
)
