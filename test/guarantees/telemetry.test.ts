import { expect, it } from "@effect/vitest"
import { Effect, Exit } from "effect"
import { ApprovalVerifier, ConsentVerifier } from "effect-approvals"
import { sqlitePlace } from "../support/engines.ts"
import {
  approvedRefund,
  call,
  collect,
  consentText,
  executeRefund,
  expected,
  issueText,
  servicesAt
} from "../support/fixtures.ts"
import { observe } from "./observe.ts"

it.effect("dispatch and durable operations have spans, and outcomes are counted by code", () =>
  Effect.gen(function* () {
    const dispatch = (token, effect) => Effect.exit(ApprovalVerifier.dispatch(token, expected, effect))
    const work = Effect.gen(function* () {
      const token = yield* issueText()
      yield* dispatch(token, Effect.withSpan(Effect.succeed("result"), "handler"))
      yield* dispatch(token, Effect.void)
      for (const ending of [Effect.fail({ code: "own" }), Effect.die("bug"), Effect.interrupt])
        yield* dispatch(yield* issueText(), ending)
      yield* ConsentVerifier.verify(yield* consentText(), call)
      yield* collect("slot")
      yield* executeRefund(yield* approvedRefund())
    })
    const { metrics, spans } = yield* observe(Effect.provide(work, servicesAt(sqlitePlace())))

    const counts = metrics.map(
      ({ attributes, id, state }) => `${id} ${attributes.operation} ${attributes.outcome} ${state.count}`
    )
    expect(counts.map((line) => line.replace("effect_approvals_operations_total ", "")).sort()).toEqual([
      "ApprovalLedger.execute ok 1",
      "ApprovalLedger.open ok 1",
      "ApprovalLedger.recordOutcome ok 1",
      "ApprovalLedger.submit ok 2",
      "ApprovalSigner.issue ok 4",
      "ApprovalVerifier.consume ok 4",
      "ApprovalVerifier.consume replayed 1",
      "ApprovalVerifier.dispatch defect 1",
      "ApprovalVerifier.dispatch handler_failed 1",
      "ApprovalVerifier.dispatch interrupted 1",
      "ApprovalVerifier.dispatch ok 1",
      "ApprovalVerifier.dispatch replayed 1",
      "ConsentIssuer.issue ok 1",
      "ConsentVerifier.verify ok 1",
      "NonceStore.claim ok 6",
      "QuorumStore.collect ok 1"
    ])

    const [first, claim, handler, second] = spans
    expect([first, claim, handler].map(({ name, parent }) => [name, parent.value?.name])).toEqual([
      ["ApprovalVerifier.dispatch", undefined],
      ["NonceStore.claim", "ApprovalVerifier.dispatch"],
      ["handler", "ApprovalVerifier.dispatch"]
    ])
    expect([first.status.exit, second.status.exit]).toEqual([Exit.void, Exit.fail("replayed")])
    expect([...second.attributes]).toEqual([["approval.outcome", "replayed"]])
    expect(spans.map(({ name }) => name)).toEqual(
      expect.arrayContaining(["QuorumStore.collect", "ApprovalLedger.execute"])
    )
  })
)
