import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { ApprovalKey, ApprovalSigner, KeyProvider, QuorumPolicy } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { tally } from "../../src/quorum/internal/tally.ts"
import { onEachEngine } from "../support/engines.ts"
import {
  authorize,
  codeOf,
  collect,
  finance,
  range,
  refundPolicy,
  role,
  seeded,
  servicesAt,
  support
} from "../support/fixtures.ts"

const ROLES = [..."abcd"].map(role)

/** Tries every way to seat or leave out each voter. */
const mostSeated = (seats, [voter, ...others]) =>
  voter === undefined
    ? 0
    : Math.max(
        mostSeated(seats, others),
        ...seats.map((roles, at) =>
          roles.some((one) => voter.roles.includes(one)) ? 1 + mostSeated(seats.toSpliced(at, 1), others) : 0
        )
      )

it("the tally agrees with brute force on the count and the open roles, in any order", () => {
  const random = seeded("matching")
  const someRoles = () => [...new Set(range(1 + random.below(3)).map(() => random.pick(ROLES)))]
  const outcomes = new Set()
  for (const _ of range(1500)) {
    const isByGroups = random.below(3) > 0
    const groups = isByGroups
      ? range(1 + random.below(3)).map(() => ({ roles: someRoles(), count: 1 + random.below(2) }))
      : ROLES.map((one) => ({ roles: [one], count: 1 }))
    const policy = Effect.runSync(
      QuorumPolicy.make({
        actionClass: "a",
        ...(isByGroups ? { groups } : { requiredCount: 3, allowedReviewerRoles: ROLES })
      })
    )
    const requesterRole = random.pick([undefined, undefined, `${ROLES[0]}@1.0.0`])
    const seats = groups.flatMap(({ count, roles }) =>
      range(count).map(() => roles.filter((one) => !requesterRole?.startsWith(one)))
    )
    const voters = range(random.below(6)).map(() => ({ roles: someRoles() }))

    const most = mostSeated(seats, voters)
    for (const ordered of [voters, voters.toReversed()]) {
      const { counted, needs, openRoles, satisfied } = tally(policy, requesterRole, ordered)
      expect([new Set(counted).size, counted.length, satisfied]).toEqual([most, most, most >= policy.requiredCount])
      expect(openRoles).toEqual(ROLES.filter((one) => mostSeated(seats, [...voters, { roles: [one] }]) > most))
      expect(needs.reduce((sum, { count }) => sum + count, 0)).toBe(Math.max(0, policy.requiredCount - most))
      outcomes.add(satisfied)
    }
  }
  expect(outcomes.size).toBe(2)
})

it.effect("a policy's digest covers its groups and its delay, but not their order, and a policy reads as itself", () =>
  Effect.gen(function* () {
    const [a, b] = [{ roles: [finance, support] }, { roles: [support], count: 2 }]
    const forms = [
      { groups: [a, b] },
      { groups: [a] },
      { groups: [a, b], delay: "1 day" },
      { withoutApproval: true },
      { withoutApproval: true, delay: "1 day" },
      refundPolicy,
      { ...refundPolicy, delay: "1 day" }
    ]
    const made = yield* Effect.forEach(forms, (form) => QuorumPolicy.make({ actionClass: "refund", ...form }))
    expect(new Set(made.map(({ digest }) => digest)).size).toBe(forms.length)
    expect(
      yield* QuorumPolicy.make({ actionClass: "refund", groups: [b, { roles: [support, finance], count: 1 }] })
    ).toEqual(made[0])
    expect(yield* Effect.forEach(made, QuorumPolicy.make)).toEqual(made)
  })
)

it.effect.each([
  [{ groups: [] }, "invalid_policy"],
  [{ groups: [{ roles: [] }] }, "invalid_policy"],
  [{ groups: [{ roles: [finance], count: 0 }] }, "invalid_required_count"],
  [{ groups: [{ roles: [finance], cont: 2 }] }, "unknown_option"],
  [{ groups: [{ roles: [finance] }], withoutApproval: true }, "unknown_option"],
  [{ ...refundPolicy, withoutApproval: true }, "unknown_option"],
  [{ withoutApproval: false }, "invalid_policy"],
  [{ withoutApproval: true, delay: 60 }, "invalid_duration"]
])("the policy %j is refused", ([form, code]) =>
  Effect.map(codeOf(QuorumPolicy.make({ actionClass: "a", ...form })), (found) => expect(found).toBe(code))
)

it.effect.each([
  [{ groups: [{ roles: [finance] }, { roles: [support] }] }, "ok"],
  [{ ...refundPolicy, delay: "1 second" }, "needs_request"],
  [{ withoutApproval: true }, "needs_request"]
])("a token quorum under %j gives %s", ([form, code]) =>
  Effect.map(codeOf(collect("slot")), (found) => expect(found).toBe(code)).pipe(
    Effect.provide(TestApprovals.layer({ policies: [{ actionClass: "refund", ...form }] }))
  )
)

onEachEngine("collected approvals", (newPlace) => {
  it.effect("are void while their key is removed, replaced or limited to other roles", () => {
    const second = Buffer.alloc(32, 2)
    const keys = new Map([
      ["default", TestApprovals.key],
      ["second", second]
    ])
    return Effect.gen(function* () {
      const both = [
        yield* authorize(finance),
        yield* Effect.provide(authorize(support), ApprovalSigner.layer({ keyId: "second" }))
      ]
      expect((yield* collect("slot", both)).satisfied).toBe(true)
      for (const replacement of [
        undefined,
        Buffer.alloc(32, 3),
        yield* ApprovalKey.hmac(second, { roles: [finance] })
      ]) {
        keys.set("second", replacement)
        expect(yield* collect("slot")).toMatchObject({ satisfied: false, reviewerRoles: [finance] })
      }
    }).pipe(Effect.provide(servicesAt(newPlace(), { keys: KeyProvider.layerMap(keys) })))
  })
})
