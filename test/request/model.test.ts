import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { ApprovalLedger, ApprovalSigner, KeyProvider } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { onEachEngine } from "../support/engines.ts"
import {
  executeRefund,
  finance,
  openRefund,
  outcomeOf,
  person,
  range,
  role,
  seeded,
  servicesAt,
  stateOf,
  submitVote,
  support
} from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"

const STARTED = ["executing", "succeeded", "failed"]

/** The state machine for one request, written as plainly as possible. Each step gives the outcome to expect. */
const makeModel = (expiresAt, keys) => {
  const votes = []
  const model = { state: "pending", runs: 0 }
  const isOpen = () => model.state === "pending" || model.state === "approved"
  const recount = () => {
    const roleByPerson = new Map(
      votes.filter(({ keyId }) => keys.has(keyId)).map((vote) => [vote.userId, vote.reviewerRole])
    )
    model.state = new Set(roleByPerson.values()).size === 2 ? "approved" : "pending"
  }
  const end = (state) => {
    if (STARTED.includes(model.state)) return `too_late ${model.state}`
    if (isOpen()) model.state = state
    return "ok"
  }
  return Object.assign(model, {
    see: (now) => isOpen() && now >= expiresAt && (model.state = "expired"),
    cancel: () => end("cancelled"),
    vote: (vote) => {
      if (vote.userId === "agent") return "ineligible_vote OwnRequest"
      if (vote.reviewerRole === role("intern")) return "ineligible_vote RoleNotAllowed"
      if (vote.decision === "deny" || STARTED.includes(model.state)) return end("denied")
      if (!isOpen()) return `wrong_state ${model.state}`
      votes.push(vote)
      recount()
      return "ok"
    },
    execute: (ending) => {
      if (isOpen()) recount()
      if (model.state !== "approved") return `wrong_state ${model.state}`
      model.runs++
      model.state = ending
      return "ran"
    },
    resolve: (outcome) => {
      if (![outcome, "executing", "failed"].includes(model.state)) return `wrong_state ${model.state}`
      model.state = outcome
      return "ok"
    }
  })
}

const endings = { succeeded: Effect.void, failed: Effect.fail("declined"), executing: Effect.die("crash") }

onEachEngine("the state machine", (newPlace) => {
  it.effect("agrees with a model over random votes, key changes, clock moves and executions", () => {
    const keys = new Map([["default", TestApprovals.key]])
    return Effect.gen(function* () {
      const random = seeded("ledger")
      const reached = new Set()
      for (const _ of range(60)) {
        yield* setSeconds(0)
        const request = yield* openRefund({ expiresIn: "100 seconds" })
        const model = makeModel(100, keys)
        let runs = 0

        const vote = (decision) => {
          const [userId, reviewerRole] = [
            random.pick(["a", "b", "c", "a", "b", "agent"]),
            random.pick([finance, support, finance, support, role("intern")])
          ]
          const keyId = random.pick([...keys.keys()])
          const submit = Effect.provide(
            submitVote(request, userId, reviewerRole, decision),
            ApprovalSigner.layer({ keyId })
          )
          return [outcomeOf(submit), model.vote({ userId, reviewerRole, keyId, decision })]
        }
        const execute = (ending) => {
          const attempt = outcomeOf(
            executeRefund(
              request,
              Effect.suspend(() => ++runs && endings[ending])
            )
          )
          const before = runs
          return [
            Effect.map(Effect.exit(attempt), (exit) => (runs > before ? "ran" : exit.value)),
            model.execute(ending)
          ]
        }
        const resolve = (outcome) => [
          outcomeOf(ApprovalLedger.resolve(request.id, { outcome, by: person("operator") })),
          model.resolve(outcome)
        ]

        for (const step of range(14)) {
          // Each step has a second of its own, so no two votes are the same text.
          const now = random.below(50) === 0 ? 100 + step : step
          yield* setSeconds(now)
          model.see(now)
          if (random.below(4) === 0 && !keys.delete("second")) keys.set("second", Buffer.alloc(32, 2))

          const dice = random.below(40)
          const [actual, expected] =
            dice < 24
              ? vote("approve")
              : dice < 34
                ? execute(random.pick(Object.keys(endings)))
                : dice < 38
                  ? resolve(random.pick(["succeeded", "failed"]))
                  : dice < 39
                    ? vote("deny")
                    : [outcomeOf(ApprovalLedger.cancel(request.id)), model.cancel()]
          expect([yield* actual, yield* stateOf(request), runs]).toEqual([expected, model.state, model.runs])
          reached.add(model.state)
        }
        expect(runs).toBeLessThanOrEqual(1)
      }
      expect(reached).toEqual(new Set(ApprovalLedger.State.literals))
    }).pipe(Effect.provide(servicesAt(newPlace(), { keys: KeyProvider.layerMap(keys) })))
  })
})
