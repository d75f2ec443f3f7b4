import { Effect, Layer, ManagedRuntime } from "effect"
import { ApprovalKey, ApprovalSigner, ApprovalToken, ApprovalVerifier, KeyProvider, NonceStore } from "effect-approvals"
import { generateKeyPairSync } from "node:crypto"
import { expected, Refund, refund } from "../support/fixtures.ts"
import { compare, inEffect, inPlainCode, peerRow, peerTable, received, runnerFor, table, timeRow } from "./measure.ts"
import { claimInMap, fastJwt, jose, key } from "./peers.ts"

export const tokenServices = (store = NonceStore.layerMemory(), keys = KeyProvider.layerKey(key)) =>
  Layer.provideMerge(Layer.merge(ApprovalSigner.layer(), ApprovalVerifier.layer()), [keys, store])

const issue = ({ actionDigest, reviewerRole }) =>
  Effect.map(ApprovalSigner.issue({ actionDigest, reviewerRole, expiresIn: "5 minutes" }), ApprovalToken.serialize)

export const freshToken = (target = expected) => Effect.map(issue(target), received)
export const consuming = (run, concurrency, target = expected) =>
  inEffect(run, freshToken(target), (token) => ApprovalVerifier.consume(token, target), concurrency)

const withJose = (prepare, use) => async (count) => {
  const items = Array.from({ length: count }, prepare)
  return async () => {
    for (const item of items) await use(item)
  }
}

const peerConsuming = (peer, target = expected) => {
  const claim = claimInMap()
  return inPlainCode(
    () => received(peer.issue(target)),
    (token) => peer.consume(token, target, claim)
  )
}

const against = async (label, count, run, peer, target = expected) => {
  const issued = await compare(count, [
    inEffect(run, Effect.succeed(target), issue),
    inPlainCode(() => target, peer.issue)
  ])
  peerRow(`Issue to text${label}`, issued[0], "fast-jwt", issued[1])
  const consumed = await compare(count, [consuming(run, 1, target), peerConsuming(peer, target)])
  peerRow(`Consume from text${label}`, consumed[0], "fast-jwt", consumed[1])
}

export default async () => {
  peerTable("Tokens in memory")
  const hs256 = fastJwt()
  await against("", 20_000, await runnerFor(tokenServices()), hs256)

  const run = await runnerFor(tokenServices())
  const claim = claimInMap()
  const [issued, joseIssued, consumed, joseConsumed] = await compare(3000, [
    inEffect(run, Effect.succeed(expected), issue),
    withJose(() => expected, jose.issue),
    consuming(run),
    withJose(
      () => received(hs256.issue(expected)),
      (token) => jose.consume(token, expected, claim)
    )
  ])
  peerRow("Issue to text", issued, "jose", joseIssued)
  peerRow("Consume from text", consumed, "jose", joseConsumed)

  const longRole = { ...expected, reviewerRole: `role:${"department.".repeat(40)}example/reviewer@10.20.30` }
  await against(", 470-character role", 10_000, await runnerFor(tokenServices()), hs256, longRole)
  await against(
    ", keys in a live map",
    10_000,
    await runnerFor(tokenServices(undefined, KeyProvider.layerMap(new Map([["default", key]])))),
    hs256
  )

  const pem = generateKeyPairSync("ed25519", {
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
    publicKeyEncoding: { type: "spki", format: "pem" }
  })
  const Ed25519 = Layer.unwrap(Effect.map(ApprovalKey.ed25519(pem.privateKey), KeyProvider.layerKey))
  await against(
    ", Ed25519",
    500,
    await runnerFor(tokenServices(undefined, Ed25519)),
    fastJwt("EdDSA", pem.privateKey, pem.publicKey)
  )

  const runtime = ManagedRuntime.make(tokenServices())
  const [fromPlainCode, peer] = await compare(10_000, [
    inPlainCode(
      () => runtime.runSync(freshToken()),
      (token) => runtime.runSync(ApprovalVerifier.consume(token, expected))
    ),
    peerConsuming(hs256)
  ])
  peerRow("Consume from text, a `runSync` for each", fromPlainCode, "fast-jwt", peer)

  table("Other ways to use a token", "Work", "Ours")
  const consume = (token) => ApprovalVerifier.consume(token, expected)
  const guarded = ApprovalVerifier.guard(Refund, { reviewerRole: expected.reviewerRole }, () => Effect.void)
  const refundToken = freshToken({ ...expected, actionDigest: Effect.runSync(Refund.digest(refund)) })
  const ways = {
    "Consume from bytes": [Effect.map(freshToken(), Buffer.from), consume],
    "Consume from a plain object": [Effect.map(freshToken(), JSON.parse), consume],
    "Consume from text with a trailing newline": [Effect.map(freshToken(), (token) => received(`${token}\n`)), consume],
    "Consume from pretty-printed text": [
      Effect.map(freshToken(), (token) => JSON.stringify(JSON.parse(token), null, 2)),
      consume
    ],
    "Refuse a replay": [Effect.tap(freshToken(), consume), (token) => Effect.flip(consume(token))],
    "`consumeAuthorization`": [freshToken(), (token) => ApprovalVerifier.consumeAuthorization(token, expected)],
    "`dispatch`, with its span": [freshToken(), (token) => ApprovalVerifier.dispatch(token, expected, Effect.void)],
    "`guard`, with its span and digest": [refundToken, (token) => guarded(refund, token)]
  }
  const times = await compare(
    5000,
    Object.values(ways).map((way) => inEffect(run, ...way))
  )
  for (const [index, name] of Object.keys(ways).entries()) timeRow(name, times[index])
}
