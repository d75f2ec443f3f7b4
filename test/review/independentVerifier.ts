// A verifier that follows docs/evidence.md step by step, and shares no code with the library.
import canonicalize from "canonicalize"
import assert from "node:assert/strict"
import { createPublicKey, hash, verify } from "node:crypto"

const digest = (text) => `sha256:${hash("sha256", text)}`
const unversioned = (role) => role.split("@")[0]

const policyDigest = (policy) => {
  const { delaySeconds = 0, groups = [], withoutApproval = false } = policy
  const fields = [
    policy.actionClass,
    policy.requiredCount,
    policy.allowedReviewerRoles,
    policy.distinctRoles,
    policy.excludedRequesterRoles
  ]
  return groups.length === 0 && !withoutApproval && delaySeconds === 0
    ? digest(`openmed.agent.approval_quorum.policy.v1\0${JSON.stringify(fields)}`)
    : digest(
        `effect-approvals.policy.v1\0${JSON.stringify([...fields, groups.map(({ count, roles }) => [roles, count]), withoutApproval, delaySeconds])}`
      )
}

const seatsOf = ({ allowedReviewerRoles: roles, distinctRoles, groups, requiredCount }) => {
  if (groups) return groups.flatMap((group) => Array(group.count).fill(group.roles))
  return distinctRoles ? [...Map.groupBy(roles, unversioned).values()] : Array(requiredCount).fill(roles)
}

const mostSeated = ([seat, ...seats], people) =>
  seat === undefined
    ? 0
    : Math.max(
        mostSeated(seats, people),
        ...people.map((roles, at) =>
          roles.some((role) => seat.includes(role)) ? 1 + mostSeated(seats, people.toSpliced(at, 1)) : 0
        )
      )

/** Gives the verdict, or throws. */
export const verifyIndependently = (text, { keys }) => {
  const isSigned = (keyId, message, signature, role) =>
    keys.some(
      (key) =>
        key.kid === keyId &&
        (role === undefined || (key.roles?.includes(role) ?? true)) &&
        signature.startsWith("ed25519:") &&
        verify(
          null,
          Buffer.from(message),
          createPublicKey({ key, format: "jwk" }),
          Buffer.from(signature.slice(8), "hex")
        )
    )

  const { signature, ...document } = JSON.parse(text)
  assert(isSigned(document.key_id, `effect-approvals.evidence.v1\0${canonicalize(document)}`, signature))
  const request = JSON.parse(document.request)
  if ("input" in document) {
    assert.equal(
      digest(`effect-approvals.action.v1\0${canonicalize({ action: document.action, input: document.input })}`),
      request.action_digest
    )
  }
  assert(document.policies.every((policy) => policyDigest(policy) === policy.digest))
  assert(document.policies.some((policy) => policy.digest === request.policy_digest))

  const votes = document.votes
    .filter((entry) => "text" in entry)
    .map(({ counted, text: signed }) => {
      const { signature: own, ...vote } = JSON.parse(signed)
      assert.equal(vote.request_digest, digest(document.request))
      const isProven = isSigned(vote.key_id, canonicalize(vote), own, vote.reviewer_role)
      assert(isProven || !counted || own.startsWith("hmac-sha256:"))
      return { ...vote, counted, isProven }
    })

  const areEnough = (some) =>
    document.policies.every((policy) => {
      const excluded = [...policy.excludedRequesterRoles, request.requester_role ?? ""].map(unversioned)
      const valid = some.filter(
        ({ counted, reviewer, reviewer_role: role }) =>
          counted &&
          reviewer.slice(0, 23) === request.requester.slice(0, 23) &&
          ![request.requester, request.on_behalf_of].includes(reviewer) &&
          !excluded.includes(unversioned(role))
      )
      const people = [...Map.groupBy(valid, ({ reviewer }) => reviewer).values()].map((own) =>
        own.map((vote) => vote.reviewer_role)
      )
      return mostSeated(seatsOf(policy), people) >= policy.requiredCount
    })

  if (document.state === "denied" || votes.some(({ decision }) => decision === "deny")) return "denied"
  if (document.lacks_policy) return "not_approved"
  if (document.policies.every(({ requiredCount }) => requiredCount === 0)) return "no_approval_needed"
  if (areEnough(votes.filter(({ isProven }) => isProven))) return "approved_by_people"
  return areEnough(votes) || document.votes.some((entry) => entry.counted && !("text" in entry))
    ? "cannot_be_checked"
    : "not_approved"
}
