/** Telling the application of a request, until that has once succeeded. */
import * as Effect from "effect/Effect"
import * as RcMap from "effect/RcMap"
import * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import type { Database } from "../../database/Database.ts"
import { change, find, type FindError } from "./entries.ts"
import type { Entry } from "./Entry.ts"

export type Announce = <E, R>(id: string, notify: Effect.Effect<unknown, E, R>) => Effect.Effect<void, E | FindError, R>

export const needsAnnouncing = ({ isAnnounced, state }: Entry): boolean => state === "pending" && !isAnnounced

export const makeAnnounce = Effect.fnUntraced(function* (database: Database["Service"]): Effect.fn.Return<Announce> {
  // Tool calls run in parallel, and a model may repeat one. The repeat waits, and takes over if the first call fails.
  // The map holds nothing to release, so its scope is never closed.
  const turns = yield* Scope.provide(RcMap.make({ lookup: (_id: string) => Semaphore.make(1) }), Scope.makeUnsafe())

  const announce: Announce = Effect.fnUntraced(function* (id, notify) {
    if (!needsAnnouncing(yield* find(database, id))) return
    yield* notify
    yield* change<never>(database, id, (entry) => ({ entry: { ...entry, isAnnounced: true } }))
  })

  return (id, notify) =>
    Effect.scopedWith((scope) =>
      Effect.flatMap(Scope.provide(RcMap.get(turns, id), scope), (turn) => turn.withPermit(announce(id, notify)))
    )
})
