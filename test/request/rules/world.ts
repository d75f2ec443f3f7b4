// Requests, votes and facts as plain values. The rules need no database, key or clock.
import { hash } from "node:crypto"
import { readPolicy } from "../../../src/quorum/internal/Policy.ts"
import { create } from "../../../src/request/internal/rules/opening.ts"
import { finish, start } from "../../../src/request/internal/rules/running.ts"
import { addVotes } from "../../../src/request/internal/rules/voting.ts"

export const digest = (text) => `sha256:${hash("sha256", text)}`
export const person = (name, realm = "a") => `person:${realm.repeat(16)}:${hash("sha256", name)}`
export const idOf = (number) => `request_${String(number).padStart(32, "0")}`
export const [lead, finance, legal] = ["lead", "finance", "legal"].map((name) => `role:org.example/${name}`)

export const needing = (actionClass, roles, rest) => ({
  actionClass,
  groups: roles.map((role) => ({ roles: [role] })),
  ...rest
})
export const POLICIES = [
  needing("one", [lead]),
  needing("two", [lead, finance]),
  needing("slow", [lead], { delay: "60 seconds" }),
  { actionClass: "free", withoutApproval: true }
]

/** `revocations` are `[name, isRevoked, tenant]`, oldest first. A policy replaces the usual one for its class. */
export const facts = ({ now = 100, policies = [], revocations = [], vouched = [], without } = {}) => {
  const byClass = new Map([...POLICIES, ...policies].map((options) => [options.actionClass, readPolicy(options)]))
  const log = revocations.map(([name, isRevoked, tenant], index) => ({ name, isRevoked, tenant, serial: index + 1 }))
  return {
    now: Math.floor(now),
    nowMillis: now * 1000,
    unknownAfterSeconds: 900,
    policyOf: (actionClass) => (actionClass === without ? undefined : byClass.get(actionClass)),
    revocations: { count: log.length, of: (who) => log.filter(({ name }) => person(name) === who) },
    vouched: new Map(vouched)
  }
}

export const draft = (actionClass, { id = 1, input = "input", ...request } = {}, rest = {}) => ({
  hasKey: true,
  request: {
    id: idOf(id),
    actionClass,
    actionDigest: digest(input),
    requester: person("agent"),
    expiresAt: 1000,
    ...request
  },
  ...rest
})

/** A decision's request, ready for the next rule. */
export const settled = ({ record }) => ({ record, changes: [] })

export const opened = (actionClass, request, world = facts()) => settled(create([], draft(actionClass, request), world))

export const vote = ({ record }, name, reviewerRole, rest = {}) => ({
  fingerprint: "print",
  vote: {
    text: JSON.stringify([record.request.id, name, reviewerRole, rest]),
    requestDigest: digest(record.opened.text),
    decision: "approve",
    reviewer: person(name),
    reviewerRole,
    keyId: "default",
    issuedAt: 90,
    ...rest
  }
})

export const cast = (before, name, role, rest, world = facts()) =>
  addVotes(before, [vote(before, name, role, rest)], world)
export const DENY = { decision: "deny" }

export const approved = (actionClass = "one", request = {}) => settled(cast(opened(actionClass, request), "lead", lead))
export const run = (rest) => ({
  runId: "run-1",
  actionDigest: digest("input"),
  actionClass: "one",
  isRepeat: false,
  ...rest
})
export const executing = () => settled(start(approved(), run(), facts()))
export const ended = (outcome, now = 100) => settled(finish(executing(), "run-1", outcome, facts({ now })))

/** Facts in which today's keys no longer vouch for a request's first vote. */
export const keyRemoved = ({ record }, rest) => facts({ vouched: [[record.votes[0].digest, false]], ...rest })

/** The new events, and then the refusal, in a line. */
export const story = ({ changes, refusal }) =>
  [
    ...changes.map(({ event }) => event.event),
    ...(refusal ? [`refused:${refusal.reason?._tag ?? refusal.code}${refusal.state ? `:${refusal.state}` : ""}`] : [])
  ].join(" ")
