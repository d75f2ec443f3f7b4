import { expect, it } from "@effect/vitest"
import { Effect, Layer, Logger } from "effect"
import { ApprovalLedger, ApprovalSigner, KeyProvider, Review } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { onEachEngine } from "../support/engines.ts"
import { databaseAt, finance, range, seeded } from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"
import * as Shop from "../support/workflow.ts"
import { lead, operator, Payout } from "../support/workflow.ts"

const LIFETIME = 100
const classOf = (cents) => Payout.actionClass({ cents })
const STRICT = Shop.withPolicy({ actionClass: "small", groups: [{ roles: [lead], count: 2 }], delay: "5 seconds" })
const DEPLOYS = [Shop.policies, STRICT]

const canSeat = ([seat, ...seats], people) =>
  seat === undefined ||
  people.some((roles, at) => roles.some((one) => seat.includes(one)) && canSeat(seats, people.toSpliced(at, 1)))

/** The rules for one key, written as plainly as possible. It says which state each request should be in. */
const makeModel = (world) => {
  const requests = []
  const policyOf = (actionClass) => DEPLOYS[world.deploy].find((policy) => policy.actionClass === actionClass)
  const policiesOf = (request) => [...request.pinned, ...requests.map(({ cents }) => policyOf(classOf(cents)))]
  const isMet = (request, votes) => {
    const people = [...Map.groupBy(votes, ({ who }) => who).values()].map((own) => own.flatMap(({ roles }) => roles))
    return policiesOf(request).every(({ groups = [] }) =>
      canSeat(
        groups.flatMap(({ count = 1, roles }) => range(count).map(() => roles)),
        people
      )
    )
  }
  const stateOf = (request) => {
    if (!request.ended && world.now >= request.expiresAt) request.ended = "expired"
    if (request.ended) return request.ended
    const valid = request.votes.filter(({ isVoid, keyId }) => !isVoid && world.keys.has(keyId))
    const needed = range(valid.length + 1).find((count) => isMet(request, valid.slice(0, count)))
    if (needed === undefined) return "pending"
    const isDelayed =
      policiesOf(request).some(({ delay }) => delay) && world.now < (valid[needed - 1]?.at ?? request.at) + 5
    return isDelayed ? "scheduled" : "approved"
  }
  const isOpen = (request) => ["pending", "scheduled", "approved"].includes(stateOf(request))
  const liveOf = (request) => (request.next ? liveOf(request.next) : request)
  const isDenied = (cents) => requests.some((one) => one.cents === cents && liveOf(one).ended === "denied")
  const add = (cents, expiresAt, inherited = []) => {
    const request = { cents, expiresAt, at: world.now, votes: [], pinned: [...inherited, policyOf(classOf(cents))] }
    return requests[requests.push(request) - 1]
  }
  const rolesIn = (request, roles) =>
    roles.filter((one) =>
      policiesOf(request).some(({ groups = [] }) => groups.some((group) => group.roles.includes(one)))
    )
  const mayApprove = (request, { id, roles }) =>
    isOpen(request) && id !== "agent" && !world.revoked.has(id) && rolesIn(request, roles).length > 0
  const approve = (request, { id, roles }, keyId) => {
    const used = request.votes
      .filter((vote) => vote.who === id && !vote.isVoid && world.keys.has(vote.keyId))
      .flatMap((vote) => vote.roles)
    request.votes.push({
      who: id,
      roles: rolesIn(request, roles).filter((one) => !used.includes(one)),
      keyId,
      at: world.now
    })
  }
  return {
    requests,
    stateOf,
    open: (cents, again) => {
      const last = requests.at(-1)
      if (isDenied(cents) || (last && (isOpen(last) || last.hasStarted))) return
      if ((again || !requests.some((one) => one.cents === cents)) && requests.length < 10)
        add(cents, world.now + LIFETIME)
    },
    approve: (request, reviewer, keyId) => mayApprove(request, reviewer) && approve(request, reviewer, keyId),
    edit: (request, reviewer, keyId, cents) => {
      if (!mayApprove(request, reviewer)) return
      if (cents === request.cents) return approve(request, reviewer, keyId)
      const isDelayed = [...policiesOf(request), policyOf(classOf(cents))].some(({ delay }) => delay)
      if (isDenied(cents) || requests.length === 10 || (isDelayed && world.now + 5 >= request.expiresAt)) return
      Object.assign(request, { ended: "cancelled", next: add(cents, request.expiresAt, request.pinned) })
      approve(request.next, reviewer, keyId)
    },
    deny: (request, { id, roles }) => {
      const live = liveOf(request)
      if (isOpen(live) && id !== "agent" && rolesIn(live, roles).length > 0) live.ended = "denied"
    },
    cancel: (request) => isOpen(liveOf(request)) && (liveOf(request).ended = "cancelled"),
    revoke: (id) => requests.forEach(({ votes }) => votes.forEach((vote) => (vote.isVoid ||= vote.who === id))),
    execute: (request, ending) =>
      stateOf(request) === "approved" && Object.assign(request, { ended: ending, hasStarted: true }),
    resolve: (request, outcome) => ["unknown", "failed"].includes(request.ended) && (request.ended = outcome)
  }
}

const endings = { succeeded: Effect.void, failed: Effect.fail("declined"), unknown: Effect.fail("timeout") }

onEachEngine("the ledger", (newPlace) => {
  it.effect("agrees with a model over random commands, deploys, key changes and clock moves", () =>
    Effect.gen(function* () {
      const [place, random, reached] = [newPlace(), seeded("ledger"), new Set()]
      const world = { now: 0, deploy: 0, revoked: new Set(), keys: new Map([["default", TestApprovals.key]]) }
      const deploys = yield* Effect.forEach(DEPLOYS, (policies) =>
        Layer.build(
          TestApprovals.layer({
            policies,
            actions: [Payout],
            keys: KeyProvider.layerMap(world.keys),
            database: databaseAt(place)
          })
        )
      )

      for (const round of range(40)) {
        const [model, tenant] = [makeModel(world), `tenant-${round}`]
        let runs = 0
        world.revoked.clear()

        const step = Effect.gen(function* () {
          const ids = yield* Shop.idsIn(ApprovalLedger.list({ tenant }))
          const at = random.below(5) === 0 ? random.below(ids.length || 1) : ids.length - 1
          const [id, request] = [ids[at], model.requests[at]]
          const reviewer = {
            id: random.pick(["a", "b", "c", "a", "b", "agent"]),
            roles: random.pick([[lead], [finance], [lead, finance]]),
            tenant
          }
          const [cents, keyId, again] = [
            random.pick([100, 200, 5000, 6000]),
            random.pick([...world.keys.keys()]),
            random.below(2) === 0
          ]
          const signed = Effect.provide(
            Layer.provide(Review.layer({ actions: [Payout] }), ApprovalSigner.layer({ keyId }))
          )
          const [ending, outcome] = [random.pick(Object.keys(endings)), random.pick(["succeeded", "failed"])]
          const handler = Effect.suspend(() => {
            // The invariants: valid approvals under every binding policy, no denial or cancellation, and no earlier run.
            expect([model.stateOf(request), ++runs]).toEqual(["approved", 1])
            return endings[ending]
          })
          const commands = {
            open: () => [
              Shop.ask({ cents }, { key: "k", tenant, again, expiresIn: `${LIFETIME} seconds` }),
              () => model.open(cents, again)
            ],
            approve: () => [signed(Review.approve(id, reviewer)), () => model.approve(request, reviewer, keyId)],
            edit: () => [
              signed(Review.edit(id, reviewer, { cents })),
              () => model.edit(request, reviewer, keyId, cents)
            ],
            deny: () => [Review.deny(id, reviewer), () => model.deny(request, reviewer)],
            cancel: () => [ApprovalLedger.cancel(id), () => model.cancel(request)],
            revoke: () => [
              ApprovalLedger.revoke(reviewer, { by: operator, tenant }),
              () => world.revoked.add(reviewer.id) && model.revoke(reviewer.id)
            ],
            reinstate: () => [
              ApprovalLedger.reinstate(reviewer, { by: operator, tenant }),
              () => world.revoked.delete(reviewer.id)
            ],
            execute: () => [
              Shop.pay(id, handler, { didNothing: (error) => error === "declined" }, { cents: request.cents }),
              () => model.execute(request, ending)
            ],
            resolve: () => [
              ApprovalLedger.resolve(id, { outcome, by: operator }),
              () => model.resolve(request, outcome)
            ],
            erase: () => [ApprovalLedger.erase(id), () => {}]
          }
          const weighted = [
            ...Object.keys(commands),
            ...range(8).map(() => "approve"),
            "execute",
            "execute",
            "open",
            "open",
            "reinstate"
          ]
          const [actual, follow] = commands[ids.length === 0 ? "open" : random.pick(weighted)]()
          yield* Effect.ignore(actual)
          follow()

          const expected = model.requests.map(model.stateOf)
          const { items } = yield* ApprovalLedger.list({ tenant })
          expect([items.map(({ state }) => state), runs]).toEqual([
            expected,
            model.requests.filter(({ hasStarted }) => hasStarted).length
          ])
          // The index must lead to it too.
          expect(yield* Shop.idsIn(ApprovalLedger.list({ tenant, state: expected.at(-1) }))).toContain(
            items.at(-1).request.id
          )
          for (const state of expected) reached.add(state)
        })

        for (const _ of range(20)) {
          yield* setSeconds((world.now += random.below(40) === 0 ? LIFETIME : random.below(3)))
          if (random.below(6) === 0) world.deploy = 1 - world.deploy
          if (random.below(5) === 0 && !world.keys.delete("second")) world.keys.set("second", Buffer.alloc(32, 2))
          yield* Effect.provide(step, deploys[world.deploy])
        }
      }
      expect(reached).toEqual(new Set(ApprovalLedger.State.literals.filter((state) => state !== "executing")))
    }).pipe(Effect.provide(Logger.layer([])))
  )
})
