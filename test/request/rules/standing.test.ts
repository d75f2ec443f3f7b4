import { describe, expect, it } from "vitest"
import { asOfNow, dueAt, recount } from "../../../src/request/internal/rules/Decision.ts"
import { profileOf, prospectOf } from "../../../src/request/internal/rules/Profile.ts"
import { block, start } from "../../../src/request/internal/rules/running.ts"
import { canHelp, standingOf } from "../../../src/request/internal/rules/standing.ts"
import { cancel } from "../../../src/request/internal/rules/voting.ts"
import {
  approved,
  cast,
  DENY,
  ended,
  executing,
  facts,
  finance,
  keyRemoved,
  lead,
  legal,
  needing,
  opened,
  person,
  run,
  settled,
  story
} from "./world.ts"

const stateOf = ({ record }, world) => standingOf(record, world).state
const withVote = ({ record }, fields) => ({
  record: { ...record, votes: [{ ...record.votes[0], ...fields }] },
  changes: []
})

describe("time", () => {
  it("expires an open request, and makes a silent run unknown, as of when that was due", () => {
    const at = ({ record }, now) => asOfNow(record, facts({ now })).changes.map(({ event }) => event)
    expect([999, 1000, 5000, NaN].map((now) => at(approved(), now))).toEqual([
      [],
      ...Array(3).fill([{ event: "expired", at: 1000 }])
    ])
    expect([at(executing(), 999), at(executing(), 1000)]).toEqual([[], [{ event: "unknown", at: 1000 }]])
    expect([at(ended("succeeded"), 5000), dueAt(ended("unknown").record, 900)]).toEqual([[], undefined])
  })

  it("runs a delay from the last approval that is needed, among those valid now", () => {
    const first = settled(cast(opened("slow"), "a", lead, {}, facts({ now: 110 })))
    const second = settled(
      cast(settled(cast(first, "b", lead, {}, facts({ now: 130 }))), "c", lead, {}, facts({ now: 140 }))
    )
    expect([169, 170, NaN].map((now) => stateOf(second, facts({ now })))).toEqual([
      "scheduled",
      "approved",
      "scheduled"
    ])
    expect([189, 190].map((now) => stateOf(second, keyRemoved(second, { now })))).toEqual(["scheduled", "approved"])
    expect([150, 180].map((now) => standingOf(second.record, facts({ now })).since)).toEqual([110, 180])
    expect(stateOf(approved(), facts({ now: 50 }))).toBe("approved")
  })

  it("takes the longest delay, which without approval runs from the opening", () => {
    const delayed = (now) =>
      facts({ now, policies: [{ actionClass: "free", withoutApproval: true, delay: "30 seconds" }] })
    expect([129, 130].map((now) => stateOf(opened("free"), delayed(now)))).toEqual(["scheduled", "approved"])
    expect(stateOf(approved("slow"), facts({ now: 150, policies: [needing("slow", [lead])] }))).toBe("scheduled")
  })
})

describe("the count", () => {
  it("follows a stricter policy and not a looser one, and stops without one", () => {
    expect(stateOf(approved(), facts({ policies: [needing("one", [lead, legal])] }))).toBe("pending")
    expect(stateOf(approved("two"), facts({ policies: [needing("two", [lead])] }))).toBe("pending")
    expect(standingOf(approved().record, facts({ without: "one" }))).toMatchObject({
      state: "pending",
      lacksPolicy: true
    })
    expect(standingOf(approved().record, facts()).policies).toHaveLength(1)
  })

  it("seats a person once, and counts no denial, no own vote and no forged state", () => {
    expect(stateOf(cast(approved("two"), "lead", finance), facts())).toBe("pending")
    expect(stateOf(withVote(approved(), { by: person("agent") }), facts())).toBe("pending")
    expect(standingOf(cast(opened("one"), "lead", lead, DENY).record, facts())).toMatchObject({
      state: "denied",
      approvals: [],
      quorumAt: undefined
    })
    expect(stateOf({ record: { ...opened("one").record, state: "approved" } }, facts())).toBe("pending")
  })

  it("voids an approval when its key goes, and restores it only when the key is seen again", () => {
    const before = settled(cast(approved("two"), "finance", finance))
    const voided = recount(before, keyRemoved(before))
    expect([story(voided), voided.record.votes.map(({ isVoid }) => isVoid)]).toEqual([
      "approval_voided pending",
      [true, false]
    ])
    expect(voided.changes[0].event).toMatchObject({ by: person("lead"), role: lead, keyId: "default", vote: 0 })
    expect(story(recount(settled(voided), facts()))).toBe("")
    const restored = recount(settled(voided), facts({ vouched: [[before.record.votes[0].digest, true]] }))
    expect([story(restored), restored.record.votes[0].isVoid]).toEqual(["approval_restored approved", false])
    expect(standingOf(cancel(settled(voided), "requested", undefined, facts()).record, facts()).approvals).toHaveLength(
      1
    )
  })

  it("voids an approval for good when its person is revoked after it", () => {
    const log = [
      ["lead", true],
      ["lead", false]
    ]
    expect(stateOf(approved(), facts({ revocations: log }))).toBe("pending")
    const later = cast(opened("one"), "lead", lead, {}, facts({ revocations: log }))
    const states = [[], [["lead", false]], [["lead", true]]].map((more) =>
      stateOf(later, facts({ revocations: [...log, ...more] }))
    )
    expect(states).toEqual(["approved", "approved", "pending"])
    expect(stateOf(withVote(approved(), { revocationsSeen: 1 }), facts({ revocations: log }))).toBe("approved")
    expect(stateOf(withVote(approved(), { revocationsSeen: undefined }), facts({ revocations: log }))).toBe("pending")
  })

  it("stays, once the action has started, as it was then", () => {
    const stricter = facts({ policies: [needing("one", [legal])] })
    const started = settled(start(settled(cast(approved(), "legal", legal, {}, stricter)), run(), stricter))
    const today = keyRemoved(started, { without: "one", revocations: [["legal", true]] })
    expect(story(recount(started, today))).toBe("")
    expect(standingOf(started.record, today)).toMatchObject({
      state: "executing",
      lacksPolicy: false,
      approvals: { length: 2 },
      policies: { length: 2 }
    })
    expect(standingOf(executing().record, stricter).policies).toHaveLength(1)
  })
})

it("a person can help only if their approval would fill a seat", () => {
  const helps = ({ record }, name, roles, world = facts()) => canHelp(record, world, person(name), roles)
  const half = approved("two")
  expect([
    helps(half, "new", [finance]),
    helps(half, "new", [lead]),
    helps(half, "lead", [finance]),
    helps(half, "agent", [finance])
  ]).toEqual([true, false, false, false])
  expect(helps(half, "new", [finance], facts({ revocations: [["new", true]] }))).toBe(false)
  expect(helps(half, "new", [finance], facts({ without: "two" }))).toBe(false)
  expect(helps(cancel(half, "requested", undefined, facts()), "new", [finance])).toBe(false)
  expect(helps(approved(), "new", [legal], facts({ policies: [needing("one", [legal])] }))).toBe(true)
})

describe("a profile", () => {
  const prospect = ({ record }, world = facts(), isVouched = () => true) =>
    prospectOf(profileOf(record, world), world.policyOf, isVouched)

  it("is the same whoever approved, in whatever order, and however often", () => {
    const after = (...votes) =>
      profileOf(votes.reduce((before, one) => settled(cast(before, ...one)), opened("two")).record, facts())
    const profile = after(["a", lead], ["b", finance], ["c", lead], ["c", lead, { issuedAt: 91 }])
    expect(profile).toEqual(after(["x", finance], ["y", lead], ["z", lead]))
    expect(profile).toMatchObject({ classes: ["two"], isScheduled: false, isBlocked: false })
    expect(profile.voters).toEqual(
      [
        [finance, 1],
        [lead, 2]
      ].map(([role, count]) => ({ count, approvals: [{ role, keyId: "default", fingerprint: "print" }] }))
    )
    expect(profileOf(block(approved("slow"), facts()).record, facts())).toMatchObject({
      isScheduled: true,
      isBlocked: true
    })
    const both = cast(approved("two"), "finance", finance).record
    expect(
      profileOf({ ...both, votes: both.votes.with(0, { ...both.votes[0], fingerprint: undefined }) }, facts())
    ).toBeUndefined()
  })

  it("tells what a request lacks by today's keys, revocations and policies", () => {
    expect(prospect(approved("slow"))).toEqual({
      hasQuorum: true,
      lacksPolicy: false,
      delaySeconds: 60,
      wantedRoles: []
    })
    expect(prospect(approved("two"))).toMatchObject({ hasQuorum: false, wantedRoles: [finance] })
    expect(prospect(approved(), facts(), () => false).wantedRoles).toEqual([lead])
    expect(prospect(approved(), facts({ revocations: [["lead", true]] })).wantedRoles).toEqual([lead])
    for (const before of [approved(), opened("one")])
      expect(prospect(before, facts({ without: "one" }))).toMatchObject({
        hasQuorum: false,
        lacksPolicy: true,
        wantedRoles: []
      })
  })
})
