import { expect, it } from "@effect/vitest"
import { Deferred, Effect, Layer } from "effect"
import { ApprovalLedger, ApprovalWorker, Evidence, Review } from "effect-approvals"
import { inspect } from "node:util"
import { sqlitePlace, storedText } from "../support/engines.ts"
import { accountant, leader, reaches, toolFor, workflowAt } from "../support/workflow.ts"
import { observe } from "./observe.ts"

const MARK = "zq9marker"

it.live("markers in a worker's failures, edits, revocations and evidence reach no error, telemetry or database", () =>
  Effect.gen(function* () {
    const [place, errors, wasTold] = [sqlitePlace(), [], yield* Deferred.make()]
    const failing = (effect) => Effect.map(Effect.flip(effect), (error) => errors.push(error))
    const person = { id: `${MARK}-id`, name: MARK }
    const request = () => ({ key: MARK, requester: person, context: { summary: MARK }, expiresIn: "1 day" })
    const tool = toolFor(() => Effect.die(new Error(MARK)), { request })
    const onEvent = () => Effect.andThen(Deferred.succeed(wasTold, true), Effect.fail(new Error(MARK)))

    const work = Effect.gen(function* () {
      const { requestId } = yield* tool.call({ order: MARK, cents: 5000 })
      errors.push(yield* tool.callWithArguments({ order: MARK, cents: MARK, [MARK]: 1 }))
      for (const changes of [{ cents: MARK }, { [MARK]: 1 }]) yield* failing(Review.edit(requestId, leader, changes))
      const { id } = (yield* Review.edit(requestId, leader, { note: MARK }, { reason: MARK })).request
      yield* ApprovalLedger.revoke({ id: MARK }, { by: person })
      yield* failing(Review.approve(id, { ...accountant, id: MARK }))
      yield* Review.approve(id, { ...accountant, name: MARK })
      yield* Effect.all([reaches(id, "unknown"), Deferred.await(wasTold)])
      yield* failing(Evidence.verify({ ...(yield* Evidence.make(id)), [MARK]: MARK }, yield* Evidence.publicKeys))
    })
    const App = Layer.provideMerge(ApprovalWorker.layer({ tools: [tool], onEvent }), workflowAt(place))
    const { logs, metrics, spans } = yield* observe(Effect.provide(work, App))

    expect(logs.join()).toMatch(/^(?=.*did not succeed)(?=.*was not delivered)/s)
    const shown = [metrics, ...spans, ...errors].map((item) => inspect(item, { depth: 12 }))
    expect([...logs, ...shown, ...(yield* storedText(place))].filter((text) => text.includes(MARK))).toEqual([])
  })
)
