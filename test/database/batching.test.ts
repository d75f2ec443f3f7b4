import { expect, it } from "@effect/vitest"
import { Deferred, Effect, Fiber } from "effect"
import { batched } from "../../src/database/batching.ts"
import { range } from "../support/fixtures.ts"

const settle = Effect.replicateEffect(Effect.yieldNow, 10)

it.effect("runs no more batches at once than it has lanes, and gathers the rest into the next", () =>
  Effect.gen(function* () {
    const [batches, release] = [[], yield* Deferred.make()]
    const enqueue = batched(2, (items) => Effect.as(batches.push(items) && Deferred.await(release), Effect.succeed))
    const fibers = yield* Effect.forEach(range(5), (item) => Effect.tap(Effect.forkChild(enqueue(item)), settle))
    expect(batches).toEqual([[0], [1]])
    yield* Deferred.succeed(release, true)
    expect([yield* Fiber.joinAll(fibers), batches]).toEqual([range(5), [[0], [1], [2, 3, 4]]])
  })
)

it.effect("fails everything that was queued with a batch that failed, without trying it", () =>
  Effect.gen(function* () {
    const sizes = []
    const enqueue = batched(1, (items) =>
      sizes.push(items.length) === 2 ? Effect.fail("locked") : Effect.succeed(Effect.succeed)
    )
    const failed = yield* Effect.forEach(range(1000), (item) => Effect.isFailure(enqueue(item)), { concurrency: 1000 })
    expect(sizes).toHaveLength(2)
    expect(failed).toEqual(range(1000).map((item) => item >= sizes[0]))
  })
)
