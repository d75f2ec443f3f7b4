import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"

/** Commits a batch, and gives the way to look up each item's result. */
type Commit<Item, A, E> = (
  items: Arr.NonEmptyReadonlyArray<Item>
) => Effect.Effect<(item: Item) => Effect.Effect<A, E>, E>

/**
 * Lets concurrent callers share a commit. A lone caller waits for one turn of the event loop, and for no timer.
 *
 * A `RequestResolver` would run the batch in its first caller's context, and start the next while this one runs.
 * Here batches run in fibers of their own, at most `lanes` at once, so an interrupted caller harms no other.
 */
export const batched = <Item, A, E>(
  lanes: number,
  commit: Commit<Item, A, E>,
  maxBatch = 256
): ((item: Item) => Effect.Effect<A, E>) => {
  let waiting: Array<{ readonly item: Item; readonly resume: (result: Effect.Effect<A, E>) => void }> = []
  let running = 0
  let isGathering = false

  const drain = Effect.gen(function* () {
    yield* Effect.yieldNow
    const taken = waiting
    waiting = []
    isGathering = false

    // After one failure the rest fail too, rather than each batch waiting out the same lock in turn.
    let failure: Exit.Exit<never, E> | undefined
    for (const [index, batch] of Arr.chunksOf(taken, maxBatch).entries()) {
      if (index > 0) yield* Effect.yieldNow
      const outcome = failure ?? (yield* Effect.exit(commit(Arr.map(batch, ({ item }) => item))))
      if (Exit.isFailure(outcome)) failure = Exit.failCause(outcome.cause)
      for (const { item, resume } of batch) resume(Effect.flatMapEager(outcome, (resultOf) => resultOf(item)))
    }
    running--
    startLane()
  })

  const startLane = (): void => {
    if (isGathering || running === lanes || waiting.length === 0) return
    isGathering = true
    running++
    Effect.runFork(drain)
  }

  return (item) =>
    Effect.callback((resume) => {
      waiting.push({ item, resume })
      startLane()
    })
}
