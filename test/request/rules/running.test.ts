import { describe, expect, it } from "vitest"
import { asOfNow, emit } from "../../../src/request/internal/rules/Decision.ts"
import { block, erase, finish, repeatAtMillis, resolve, start } from "../../../src/request/internal/rules/running.ts"
import { cancel } from "../../../src/request/internal/rules/voting.ts"
import {
  approved,
  cast,
  DENY,
  digest,
  ended,
  executing,
  facts,
  idOf,
  keyRemoved,
  lead,
  opened,
  person,
  run,
  settled,
  story
} from "./world.ts"

const cancelled = (before = approved()) => settled(cancel(before, "requested", undefined, facts()))
const resolved = (outcome, before = ended("unknown")) => settled(resolve(before, outcome, person("op"), facts()))
const repeat = (before, now, runId = "run-2", world = facts({ now })) =>
  start(before, run({ runId, isRepeat: true }), world)

describe("a start", () => {
  it("takes an approved request, once", () => {
    expect(start(approved(), run(), facts()).changes).toEqual([
      { id: idOf(1), event: { event: "executing", at: 100, runId: "run-1" } }
    ])
    const others = {
      pending: opened("one"),
      scheduled: approved("slow"),
      denied: settled(cast(approved(), "lead", lead, DENY)),
      cancelled: cancelled(),
      expired: settled(asOfNow(approved().record, facts({ now: 1000 }))),
      executing: executing(),
      ...Object.fromEntries(["unknown", "succeeded", "failed"].map((outcome) => [outcome, ended(outcome)]))
    }
    for (const [state, before] of Object.entries(others)) {
      const actionClass = state === "scheduled" ? "slow" : state === "pending" ? "one" : "two"
      expect(story(start(before, run({ runId: "run-2", actionClass }), facts()))).toBe(`refused:wrong_state:${state}`)
    }
  })

  it("knows its own lost commit, only while that run is the current one", () => {
    const again = start(executing(), run(), facts({ now: 101 }))
    expect([story(again), again.record.state, again.record.starts.length]).toEqual(["start_confirmed", "executing", 1])
    expect(story(start(ended("unknown"), run(), facts()))).toBe("refused:wrong_state:unknown")
    const repeated = settled(repeat(ended("unknown"), 200))
    expect([story(start(repeated, run(), facts())), story(repeat(repeated, 200))]).toEqual([
      "refused:wrong_state:executing",
      "start_confirmed"
    ])
  })

  it("is refused for another input, a new class, a missing policy or a void approval", () => {
    const tried = (options, world = facts()) => story(start(approved(), run(options), world))
    expect(tried({ actionDigest: digest("other") })).toBe("refused:action_mismatch")
    expect(tried({ actionClass: "two" })).toBe("class_added pending refused:wrong_state:pending")
    expect(start(approved("two"), run({ actionClass: "free" }), facts()).record).toMatchObject({
      state: "pending",
      classes: ["two", "free"]
    })
    expect(tried({}, facts({ without: "one" }))).toBe("pending refused:policy_changed")
    expect(tried({}, keyRemoved(approved()))).toBe("approval_voided pending refused:wrong_state:pending")
  })

  it("records only the policies that came after the pinned ones", () => {
    const { record } = approved()
    const pinned = [facts().policyOf("free"), ...record.pinned]
    const started = start(
      { record: { ...record, pinned }, changes: [] },
      run({ actionClass: "slow" }),
      facts({ now: 160 })
    )
    expect(started.record.starts[0].policies).toEqual([facts().policyOf("slow")])
  })
})

describe("a repeat", () => {
  it("waits 1, 4, 16, 64 and 256 seconds, and then stops", () => {
    let [before, now] = [ended("unknown", 100.5), 100.5]
    for (const wait of [1, 4, 16, 64, 256]) {
      expect(story(repeat(before, now + wait - 0.25))).toBe("refused:wrong_state:unknown")
      const repeated = finish(repeat(before, (now += wait), `${wait}`), `${wait}`, "failed", facts({ now }))
      expect(story(repeated)).toBe("executing unknown")
      before = settled(repeated)
    }
    expect(story(repeat(before, 5000))).toBe("refused:wrong_state:unknown")
  })

  it("needs an unknown outcome, its approvals, and a first start within 12 hours", () => {
    expect([43_299, 43_300].map((now) => story(repeat(ended("unknown"), now)))).toEqual([
      "executing",
      "refused:wrong_state:unknown"
    ])
    for (const before of [approved(), executing(), ended("failed"), resolved("failed")])
      expect(story(repeat(before, 200))).toMatch(/^refused/)
    for (const world of [keyRemoved(approved(), { now: 200 }), facts({ now: 200, without: "one" })])
      expect(story(repeat(ended("unknown"), 200, "run-2", world))).toBe("refused:wrong_state:unknown")
    expect(repeatAtMillis(asOfNow(executing().record, facts({ now: 1000 })).record, 1000)).toBe(1_001_000)
    expect(repeatAtMillis(block(ended("unknown", 100.5), facts()).record, 101)).toBe(101_500)
    expect(repeatAtMillis({ ...approved().record, state: "unknown" }, 200)).toBeUndefined()
  })
})

describe("an outcome", () => {
  const report = (before, outcome, runId = "run-1") => finish(before, runId, outcome, facts({ now: 300 }))
  const told = (decision) => `${story(decision)} > ${decision.record.state}`.trim()

  it("is recorded once", () => {
    for (const outcome of ["succeeded", "failed", "unknown"]) {
      expect([told(report(executing(), outcome)), story(report(ended(outcome), outcome))]).toEqual([
        `${outcome} > ${outcome}`,
        ""
      ])
    }
    expect(story(report(executing(), "unknown", "run-0"))).toBe("")
  })

  it("that comes late wins if it is a success, and is otherwise only noted after a resolve", () => {
    expect(told(report(ended("unknown"), "succeeded"))).toBe("succeeded > succeeded")
    expect(told(report(resolved("failed"), "succeeded"))).toBe("late_succeeded > succeeded")
    expect(report(resolved("failed"), "succeeded").record.since).toBe(300)
    expect(report(resolved("succeeded"), "succeeded").record.since).toBe(100)
    expect(told(report(resolved("succeeded"), "failed"))).toBe("late_failed > succeeded")
    for (const outcome of ["succeeded", "failed"])
      expect(story(report(settled(report(resolved("failed"), outcome)), outcome))).toBe("")
  })

  it("can be resolved only for a started action that has not succeeded", () => {
    const tried = (before, outcome) => told(resolve(before, outcome, person("op"), facts()))
    for (const before of [executing(), ended("unknown"), ended("failed")])
      expect(tried(before, "succeeded")).toBe("resolved_succeeded > succeeded")
    expect([tried(ended("unknown"), "failed"), tried(ended("failed"), "failed")]).toEqual([
      "resolved_failed > failed",
      "> failed"
    ])
    expect([tried(ended("succeeded"), "failed"), tried(approved(), "failed")]).toEqual([
      "refused:wrong_state:succeeded > succeeded",
      "refused:wrong_state:approved > approved"
    ])
  })
})

it("a block is recorded once, on a request that is not finished, and changes no state", () => {
  const blocked = block(approved(), facts())
  expect([blocked.changes[0].event, blocked.record.state]).toEqual([
    { event: "blocked", at: 100, cause: "action_mismatch" },
    "approved"
  ])
  expect([settled(blocked), cancelled()].map((before) => story(block(before, facts())))).toEqual(["", ""])
  expect(emit(approved(), { event: "announced", at: 200 }).record).toMatchObject({ state: "approved", since: 100 })
})

it("an erasure takes a finished request with those that it replaces, and again if more was said since", () => {
  const erased = (before, state = []) => erase(before, state, person("op"), facts())
  for (const before of [approved(), executing(), ended("unknown")])
    expect(story(erased(before))).toBe(`refused:wrong_state:${before.record.state}`)
  const once = erased(ended("failed"))
  expect([story(once), once.record.state, story(erased(settled(once)))]).toEqual(["erased", "failed", ""])
  expect(story(erased(resolved("succeeded", settled(once))))).toBe("erased")

  const [unrelated, original, { record }] = [3, 1, 2].map((id) => cancelled(opened("one", { id })))
  const edit = { record: { ...record, opened: { ...record.opened, replaces: idOf(1) } }, changes: [] }
  expect(erased(edit, [unrelated.record, original.record, edit.record]).changes.map(({ id }) => id)).toEqual([
    idOf(2),
    idOf(1)
  ])
})
