import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import type { ApprovalStoreUnavailable } from "../../core/ApprovalError.ts"
import * as Database from "../Database.ts"
import { classify, connect, makeTurns, operations } from "./connection.ts"
import { createTables } from "./contents.ts"

const open = Effect.gen(function* () {
  const connection = yield* Effect.tap(connect(":memory:"), createTables)
  const inTurn = makeTurns(0)
  const engine = operations(connection, (mode, body) => inTurn(connection.within(mode, body)))
  return { ...engine, createdAt: -Infinity, checkIntegrity: Effect.void }
})

/** For the test kit. It is empty at each build. */
export const layerMemory = (): Layer.Layer<Database.Database, ApprovalStoreUnavailable> =>
  Database.layer(() => open, classify)
