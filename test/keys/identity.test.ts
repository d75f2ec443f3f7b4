import { expect, it } from "@effect/vitest"
import { Config, Effect, HashSet } from "effect"
import { ApprovalKey, ApprovalToken, ApprovalVerifier, ConsentReceipt, KeyProvider } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { randomBytes } from "node:crypto"
import { authorize, codeOf, consentText, expected, issueText, refundPolicy } from "../support/fixtures.ts"

const inMemory = (options) => Effect.provide(TestApprovals.layer({ policies: [refundPolicy], ...options }))

it.effect("a key whose bytes are overwritten in a live map stops working", () => {
  const bytes = randomBytes(32)
  return Effect.gen(function* () {
    const token = yield* issueText()
    bytes.set(randomBytes(32))
    expect(yield* codeOf(ApprovalVerifier.consume(token, expected))).toBe("invalid_signature")
  }).pipe(inMemory({ keys: KeyProvider.layerMap({ default: bytes }) }))
})

it.effect("Effect's equality tells credentials, authorizations and keys apart", () =>
  Effect.gen(function* () {
    const countDistinct = (make) =>
      Effect.map(Effect.replicateEffect(make, 2), (two) => HashSet.size(HashSet.fromIterable(two)))
    const different = [
      Effect.flatMap(issueText(), ApprovalToken.parse),
      Effect.flatMap(consentText(), ConsentReceipt.parse),
      authorize(expected.reviewerRole),
      Effect.suspend(() => ApprovalKey.hmac(randomBytes(32)))
    ]
    expect(yield* Effect.forEach(different, countDistinct)).toEqual([2, 2, 2, 2])
    expect(yield* countDistinct(ApprovalToken.parse(yield* issueText()))).toBe(1)
  }).pipe(inMemory())
)

it.effect("a Config may give a key that is already made", () =>
  Effect.gen(function* () {
    const keys = KeyProvider.layerConfig(Config.succeed(yield* ApprovalKey.hmac(TestApprovals.key, { roles: [] })))
    expect(yield* inMemory({ keys })(codeOf(issueText()))).toBe("key_role_not_allowed")
  })
)
