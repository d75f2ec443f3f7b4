import { expect, it } from "@effect/vitest"
import { Effect, Layer, Result } from "effect"
import { ApprovalKey, ApprovalSigner, ApprovalVerifier, KeyProvider, NonceStore } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { generateKeyPairSync } from "node:crypto"
import { isDeepStrictEqual } from "node:util"
import { onEachEngine } from "../support/engines.ts"
import { codeOf, expected, issueText, mutate, range, seeded, servicesAt } from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"

const ed25519 = Effect.runSync(ApprovalKey.ed25519(generateKeyPairSync("ed25519").privateKey))

it.effect.each([
  ["HMAC", TestApprovals.key],
  ["Ed25519", ed25519]
])("no edit to an %s token is accepted, or uses the token up", ([name, key]) =>
  Effect.gen(function* () {
    const random = seeded(name)
    const token = yield* issueText()
    const codes = new Set()
    for (const _ of range(3000)) {
      const edited = mutate(random, token)
      const fields = Result.getOrUndefined(Result.try(() => JSON.parse(edited)))
      if (isDeepStrictEqual(fields, JSON.parse(token))) continue
      // Expecting what the edit claims, so that only the signature stands in the way.
      const target = { actionDigest: fields?.action_digest, reviewerRole: fields?.reviewer_role }
      codes.add(yield* codeOf(ApprovalVerifier.consume(edited, target)))
    }
    expect(codes).toContain("invalid_signature")
    expect(codes).not.toContain("ok")
    expect(yield* codeOf(ApprovalVerifier.consume(token, expected))).toBe("ok")
  }).pipe(Effect.provide(TestApprovals.layer({ keys: KeyProvider.layer(() => Effect.succeed(key)) })))
)

const neverTwice = Effect.fnUntraced(function* (seed, steps, resetClock) {
  const random = seeded(seed)
  const tokens = []
  const accepted = new Set()
  const codes = new Set()
  let now = 100_000
  for (const _ of range(steps)) {
    now = Math.max(0, now + random.pick([0, 1, -1, 59, 299, 300, 301, -300, -360, 600, -600]))
    yield* setSeconds(now)
    if (random.below(3) === 0 || tokens.length === 0) {
      tokens.push(
        yield* Effect.provide(issueText({ expiresIn: `${1 + random.below(900)} seconds` }), ApprovalSigner.layer())
      )
    }
    if (random.below(25) === 0) yield* resetClock
    const token = random.pick(tokens.slice(-8))
    const Verifier = ApprovalVerifier.layer({ clockSkewSeconds: random.pick([0, 1, 60, 300]) })
    const code = yield* Effect.provide(codeOf(ApprovalVerifier.consume(token, expected)), Verifier)
    codes.add(code)
    if (code !== "ok") continue
    expect(accepted.has(token)).toBe(false)
    accepted.add(token)
  }
  expect([...codes].sort()).toEqual(["clock_rollback", "expired", "not_yet_valid", "ok", "replayed"])
})

const title = "no sequence of clock moves and skews gets a token accepted twice"

it.effect.each([1, 2, 3])(`${title} in memory, seed %i`, (seed) =>
  Effect.provide(neverTwice(seed, 600, Effect.void), Layer.fresh(TestApprovals.layer()))
)

onEachEngine("tokens", (newPlace) => {
  it.effect(`${title}, even with clock resets`, () =>
    Effect.provide(neverTwice(4, 400, NonceStore.resetClock), servicesAt(newPlace()))
  )
})
