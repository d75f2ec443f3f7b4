import { describe, expect, it } from "vitest"
import { emit } from "../../../src/request/internal/rules/Decision.ts"
import { isRevoked, knowing } from "../../../src/request/internal/rules/Facts.ts"
import { voteEventsOf } from "../../../src/request/internal/rules/state.ts"
import { addVotes, cancel } from "../../../src/request/internal/rules/voting.ts"
import {
  approved,
  cast,
  DENY,
  digest,
  ended,
  executing,
  facts,
  finance,
  idOf,
  keyRemoved,
  lead,
  legal,
  needing,
  opened,
  person,
  settled,
  story,
  vote
} from "./world.ts"

const cancelled = () => settled(cancel(opened("one"), "requested", undefined, facts()))
const replaced = (before = opened("one")) =>
  settled(emit(before, { event: "cancelled", at: 100, cause: "replaced", replacedBy: idOf(2) }))
const withVotes = (before, count, nameOf) => {
  const [model] = cast(opened("two"), "lead", lead).record.votes
  const votes = Array.from({ length: count }, (_, n) => ({ ...model, by: person(nameOf(n)), digest: digest(`${n}`) }))
  return { record: { ...before.record, votes }, changes: [] }
}

describe("an approval", () => {
  it("is recorded as signed, with any words kept out of the event", () => {
    const before = opened("two")
    const first = cast(before, "lead", lead, {}, facts({ revocations: [["other", true]] }))
    const { text } = vote(before, "lead", lead).vote
    expect(voteEventsOf(first.record)).toEqual([
      {
        event: "approval_recorded",
        at: 100,
        by: person("lead"),
        role: lead,
        keyId: "default",
        issuedAt: 90,
        digest: digest(text),
        text,
        fingerprint: "print",
        revocationsSeen: 1
      }
    ])
    expect(story(cast(settled(first), "finance", finance))).toBe("approval_recorded approved")
    for (const words of [{ name: "N" }, { reason: "R" }])
      expect(cast(before, "lead", lead, words).record.votes[0].text).toBeUndefined()
  })

  it("adds nothing when repeated, but records a key that has gone", () => {
    const both = settled(cast(approved("two"), "finance", finance))
    expect(story(cast(both, "lead", lead))).toBe("")
    expect(story(cast(both, "lead", lead, {}, keyRemoved(both)))).toBe("approval_voided pending")
    expect(story(cast(executing(), "lead", lead))).toBe("")
  })

  it("is refused from whoever may not give it", () => {
    const before = opened(
      "one",
      { onBehalfOf: person("customer"), requesterRole: finance, tenant: "acme" },
      facts({ policies: [{ actionClass: "one", groups: [{ roles: [lead, finance] }] }] })
    )
    const tried = (name, role, rest, revocations) => story(cast(before, name, role, rest, facts({ revocations })))
    for (const kind of [{}, DENY]) {
      expect([tried("agent", lead, kind), tried("customer", lead, kind)]).toEqual(Array(2).fill("refused:OwnRequest"))
      expect(tried("lead", lead, { ...kind, reviewer: person("lead", "b") })).toBe("refused:OtherSecret")
      expect(tried("lead", lead, { ...kind, requestDigest: digest("other") })).toBe("refused:OtherRequest")
      expect(tried("legal", legal, kind)).toBe("refused:RoleNotAllowed")
    }
    expect([tried("finance", finance), tried("finance", finance, DENY)]).toEqual([
      "refused:RoleExcluded",
      "denial_recorded denied"
    ])
    const logs = [
      [["lead", true]],
      [["lead", true, "acme"]],
      [["lead", true, "globex"]],
      [
        ["x", true],
        ["lead", true],
        ["lead", true],
        ["lead", false]
      ]
    ]
    expect(logs.map((log) => tried("lead", lead, {}, log))).toEqual([
      ...Array(2).fill("refused:Revoked"),
      ...Array(2).fill("approval_recorded approved")
    ])
    expect(tried("lead", lead, DENY, logs[0])).toBe("denial_recorded denied")
  })

  it("is refused on a request that is not open, or has no policy", () => {
    expect([executing(), cancelled()].map((before) => story(cast(before, "new", lead)))).toEqual([
      "refused:too_late:executing",
      "refused:wrong_state:cancelled"
    ])
    expect(cast(replaced(approved("two")), "lead", lead).refusal.replacedBy).toBe(idOf(2))
    expect(story(cast(opened("one"), "lead", lead, {}, facts({ without: "one" })))).toBe("refused:policy_changed")
  })

  it("is taken in a role that only today's policy has", () => {
    expect(story(cast(opened("one"), "legal", legal, {}, facts({ policies: [needing("one", [legal])] })))).toBe(
      "approval_recorded"
    )
  })

  it("is refused past 1,000 votes, or 100 from one person, which stops no denial", () => {
    const tried = (count, nameOf, kind) => story(cast(withVotes(opened("two"), count, nameOf), "lead", lead, kind))
    expect([tried(999, String), tried(99, () => "lead")]).toEqual(Array(2).fill("approval_recorded"))
    expect([tried(1000, String), tried(100, () => "lead")]).toEqual(Array(2).fill("refused:TooManyVotes"))
    expect(tried(1000, String, DENY)).toBe("denial_recorded denied")
  })

  it("is taken with the others of its set, or not at all", () => {
    const before = opened("two")
    expect(story(addVotes(before, [vote(before, "lead", lead), vote(before, "agent", finance)], facts()))).toBe(
      "refused:OwnRequest"
    )
  })
})

describe("a denial", () => {
  it("ends an open request, even an approved one or one without a policy", () => {
    expect(story(cast(approved(), "lead", lead, DENY, facts({ without: "one" })))).toBe("denial_recorded denied")
  })

  it("joins an earlier denial, changes no other ending, and never seems to stop what goes on", () => {
    const denied = settled(cast(opened("one"), "first", lead, DENY))
    const befores = [denied, withVotes(denied, 1000, String), cancelled(), replaced(), ended("failed")]
    expect(befores.map((before) => story(cast(before, "lead", lead, DENY)))).toEqual([
      "denial_recorded",
      "",
      "",
      "refused:wrong_state:cancelled",
      "refused:too_late:failed"
    ])
  })
})

it("a cancellation ends an open request, and is too late for a started one", () => {
  const { record } = cancel(approved(), "abandoned", person("op"), facts({ now: 120 }))
  expect([record.state, record.cause, record.since, record.events.at(-1).by]).toEqual([
    "cancelled",
    "abandoned",
    120,
    person("op")
  ])
  const befores = [cancelled(), executing(), ended("unknown"), ended("succeeded")]
  expect(befores.map((before) => story(cancel(before, "requested", undefined, facts())))).toEqual([
    "",
    "refused:too_late:executing",
    "refused:too_late:unknown",
    "refused:too_late:succeeded"
  ])
})

it("a revocation holds under each of a person's pseudonyms, in the order that it was made", () => {
  const revoked = (log, name) =>
    isRevoked(knowing(facts({ revocations: log }), [person("new"), person("old")]).revocations, person(name), undefined)
  expect(revoked([["old", true]], "new")).toBe(true)
  expect(
    revoked(
      [
        ["old", true],
        ["new", false]
      ],
      "old"
    )
  ).toBe(false)
  expect(
    revoked(
      [
        ["new", false],
        ["old", true]
      ],
      "new"
    )
  ).toBe(true)
  expect([revoked([["old", true]], "other"), revoked([["other", true]], "other")]).toEqual([false, true])
})
