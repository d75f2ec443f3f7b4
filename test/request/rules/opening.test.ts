import { describe, expect, it } from "vitest"
import { asOfNow } from "../../../src/request/internal/rules/Decision.ts"
import { create, open, replace } from "../../../src/request/internal/rules/opening.ts"
import { start } from "../../../src/request/internal/rules/running.ts"
import { apply, liveVersionOf } from "../../../src/request/internal/rules/state.ts"
import { cancel } from "../../../src/request/internal/rules/voting.ts"
import {
  cast,
  DENY,
  draft,
  ended,
  facts,
  finance,
  idOf,
  lead,
  needing,
  opened,
  person,
  run,
  settled,
  story
} from "./world.ts"

const propose = (state, { again = false, hasKey = true, now, ...request } = {}) => {
  const made = draft("one", { id: 9, ...request }, { hasKey })
  const { onBehalfOf, requester } = made.request
  const decision = open(
    state,
    { ...made, again, aliases: { requester: [requester], onBehalfOf: [onBehalfOf] } },
    facts({ now })
  )
  return `${story(decision)} ${decision.record?.request.id.slice(-1) ?? ""}`.trim()
}
const cancelled = (cause, before = opened("one")) => cancel(before, cause, undefined, facts()).record
const denied = (before = opened("one")) => cast(before, "lead", lead, DENY).record
const CONFLICT = "refused:request_key_conflict"
const OTHERS = [{ input: "other" }, { requester: person("b") }, { requesterRole: finance }, { onBehalfOf: person("c") }]

describe("a new request", () => {
  it("is pinned to its policy, and is approved at once only without approval", () => {
    const { changes, record } = create(
      [],
      draft("two", { requesterRole: "role:org.example/agent" }, { action: "pay" }),
      facts()
    )
    expect(changes).toEqual([{ id: idOf(1), event: record.opened, request: record.request }])
    expect(record).toMatchObject({
      state: "pending",
      since: 100,
      classes: ["two"],
      votes: [],
      starts: [],
      events: [record.opened]
    })
    expect(record.opened).toMatchObject({
      by: person("agent"),
      role: "role:org.example/agent",
      action: "pay",
      hasKey: true
    })
    expect(record.pinned).toEqual([facts().policyOf("two")])
    expect(record.opened.text).toContain(facts().policyOf("two").digest)
    expect(story(create([], draft("free"), facts()))).toBe("opened approved")
  })

  it("is refused if it could never run", () => {
    const tried = (earlier, ...rest) => story(create(earlier, draft(...rest), facts({ without: "two" })))
    expect(create([], draft("none"), facts()).refusal).toMatchObject({
      code: "unknown_action_class",
      field: "action_class"
    })
    expect(tried([cancelled("requested", opened("two"))], "one")).toBe("refused:unknown_action_class")
    expect(tried([cancelled("requested")], "free", { requesterRole: lead })).toBe("refused:NeverApprovable")
    expect([160, 161].map((expiresAt) => tried([], "slow", { expiresAt }))).toEqual([
      "refused:DelayOutlastsRequest",
      "opened"
    ])
    expect([9, 10].map((count) => tried(Array(count).fill(cancelled("requested")), "one"))).toEqual([
      "opened",
      "refused:TooManyRequests"
    ])
  })

  it("keeps the classes of earlier ones under its key, but not their pinned policies", () => {
    const { record } = create([denied(opened("two"))], draft("free", { id: 2 }), facts())
    expect([record.state, record.classes, record.pinned.length]).toEqual(["pending", ["free", "two"], 1])
  })
})

describe("opening under a key", () => {
  it("makes a request if there is none, and never shares one without a key", () => {
    expect([propose([]), propose([opened("one").record], { hasKey: false })]).toEqual(["opened 9", CONFLICT])
  })

  it("gives an open or started request to the same proposal only", () => {
    for (const { record } of [opened("one"), ended("succeeded"), ended("failed"), ended("unknown")]) {
      expect(propose([record], { again: true })).toBe("1")
      expect(OTHERS.map((other) => propose([record], other))).toEqual(Array(4).fill(CONFLICT))
    }
    const later = opened("one", { id: 2, input: "other" }).record
    expect(propose([cancelled("requested"), later], { again: true })).toBe(CONFLICT)
  })

  it("never asks again for an input that was denied", () => {
    expect(propose([cancelled("requested", opened("one", { id: 3 })), denied()], { again: true })).toBe("1")
    expect(OTHERS.map((other) => propose([denied()], other))).toEqual(["opened 9", CONFLICT, CONFLICT, CONFLICT])
    expect(propose([denied(), opened("one", { id: 2, input: "other" }).record])).toBe("1")
  })

  it("asks again only when told to, and by itself only if nobody answered", () => {
    const expired = asOfNow(opened("one").record, facts({ now: 1000 })).record
    const answers = (record) => [false, "unanswered", true].map((again) => propose([record], { again }))
    expect(answers(expired)).toEqual(["1", "opened 9", "opened 9"])
    expect(answers(cancelled("abandoned"))).toEqual(["1", "opened 9", "opened 9"])
    expect(answers(cancelled("requested"))).toEqual(["1", "1", "opened 9"])
    expect(
      propose([
        expired,
        cancelled("requested", opened("one", { id: 2 })),
        cancelled("requested", opened("one", { id: 3 }))
      ])
    ).toBe("3")
    expect(propose([opened("one").record], { now: 1000, again: true, expiresAt: 2000 })).toBe("expired opened 9")
  })
})

describe("an edit", () => {
  const edit = (state, id, actionClass = "one", world = facts(), input = `edit ${id}`) => {
    const old = state.at(-1)
    const decision = replace(
      state,
      old,
      draft(actionClass, { id, input }, { replaces: old.request.id }),
      person("lead"),
      world
    )
    return { ...decision, state: decision.changes.reduce(apply, state) }
  }

  it("replaces the request with one that has no approval and sheds no policy", () => {
    const looser = facts({ policies: [needing("two", [lead])] })
    const decision = edit([cast(opened("two"), "finance", finance).record], 2, "free", looser)
    expect(story(decision)).toBe("cancelled opened")
    expect(decision.state).toMatchObject([
      { state: "cancelled", cause: "replaced", replacedBy: idOf(2) },
      { state: "pending", votes: [], pinned: [facts().policyOf("two"), facts().policyOf("free")] }
    ])
    const withLead = settled(cast(settled(decision), "lead", lead, {}, looser))
    expect(story(start(withLead, run({ actionDigest: withLead.record.request.actionDigest }), looser))).toMatch(
      /refused:wrong_state:pending$/
    )
    expect(edit([opened("one").record], 2).record.pinned).toHaveLength(1)
  })

  it("stands for the original, through further edits", () => {
    const { state } = edit(
      edit([cancelled("requested", opened("one", { id: 5, input: "x" })), opened("one").record], 2).state,
      3
    )
    expect(state.map(({ replacedBy }) => replacedBy)).toEqual([undefined, idOf(3), idOf(3), undefined])
    expect([liveVersionOf(state, state[1]), liveVersionOf(state, state[0]), propose(state)]).toEqual([
      state[3],
      state[0],
      "3"
    ])
    const afterDenial = state.with(-1, denied({ record: state[3], changes: [] }))
    expect(propose(afterDenial, { again: true })).toBe("3")
    const next = open(
      afterDenial,
      { ...draft("one", { id: 4, input: "y" }), aliases: { requester: [], onBehalfOf: [] } },
      facts()
    )
    expect(next.changes.reduce(apply, afterDenial).slice(0, 4)).toEqual(afterDenial)
  })

  it("cancels nothing if it leads to a denied input, or to a request that cannot open", () => {
    const state = [denied(), opened("one", { id: 2, input: "other" }).record]
    expect(story(edit(state, 3, "one", facts(), "input"))).toBe("refused:InputWasDenied")
    expect(story(edit([...Array(8).fill(denied()), ...state], 3, "one", facts(), "input"))).toBe(
      "refused:TooManyRequests"
    )
    expect(story(edit(state, 3, "none"))).toBe("refused:unknown_action_class")
  })
})
