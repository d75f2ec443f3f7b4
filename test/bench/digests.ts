import canonicalize from "canonicalize"
import { Effect, Schema } from "effect"
import {
  Action,
  CapabilityGrant,
  CapabilityValidity,
  ConsentIssuer,
  ConsentReceipt,
  ConsentVerifier
} from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { hash, randomUUID } from "node:crypto"
import { call, consentText, digest, range } from "../support/fixtures.ts"
import { compare, inEffect, inPlainCode, peerRow, peerTable, received, runnerFor, table, timeRow } from "./measure.ts"
import { claimInMap, fastJwt } from "./peers.ts"

const Line = Schema.Struct({
  sku: Schema.String,
  quantity: Schema.Int,
  price: Schema.Finite,
  tags: Schema.Array(Schema.String),
  gift: Schema.Boolean
})
const Order = Action.define("order", Schema.Array(Line))
const lines = (bytes) =>
  range(Math.round(bytes / 100)).map((n) => ({
    sku: digest(n).slice(7, 31),
    quantity: n % 90,
    price: n * 0.37,
    tags: ["boxed", "dry"],
    gift: n % 2 === 0
  }))

const inputs = {
  "1 KB of records": [lines(1e3), 2000],
  "1 MB of records": [lines(1e6), 3],
  "1 MB of numbers": [range(150_000).map((n) => n * 7), 3],
  "1 MB of Japanese text": [{ note: "投薬量を変更します。".repeat(33_000) }, 5]
}

const plainDigest = (value) => hash("sha256", canonicalize(value))

export default async () => {
  const run = await runnerFor(TestApprovals.layer())
  peerTable("Digests")
  for (const [name, [given, count]] of Object.entries(inputs)) {
    const value = JSON.parse(JSON.stringify(given))
    const ours = { "`Action.digest`": Action.digest, "`argumentDigest`": ConsentReceipt.argumentDigest }
    const contenders = Object.values(ours).map((use) => inEffect(run, Effect.succeed(value), use))
    const [peer, ...times] = await compare(count, [inPlainCode(() => value, plainDigest), ...contenders])
    for (const [index, work] of Object.keys(ours).entries())
      peerRow(`${work}, ${name}`, times[index], "canonicalize and a hash", peer)
    if (!name.endsWith("records")) continue

    // The peer validates, hashes, and decodes a copy for the handler, as a defined action does.
    const codec = Schema.toCodecJson(Order.schema)
    const [encode, decode] = [Schema.encodeSync(codec), Schema.decodeSync(codec)]
    const byHand = (input) => {
      const text = canonicalize(encode(input))
      return [hash("sha256", text), decode(JSON.parse(text))]
    }
    const defined = await compare(count, [
      inEffect(run, Effect.succeed(value), Order.snapshot),
      inPlainCode(() => value, byHand)
    ])
    peerRow(`A defined action, ${name}`, defined[0], "the same with Schema by hand", defined[1])
  }

  peerTable("Consent")
  const [peer, claim] = [fastJwt(), claimInMap()]
  const { arguments: _, ...names } = call
  const sign = () => peer.sign({ ...names, decision: "allow", digest: plainDigest(call.arguments), jti: randomUUID() })
  const verify = (token) => {
    const payload = peer.verify(token)
    const isBound =
      Object.keys(names).every((name) => payload[name] === call[name]) && payload.digest === plainDigest(call.arguments)
    if (!isBound || payload.decision !== "allow" || !claim(hash("sha256", payload.jti), payload.exp))
      throw new Error("denied")
  }
  const [issued, peerIssued, verified, peerVerified] = await compare(5000, [
    inEffect(run, Effect.void, () => Effect.map(ConsentIssuer.issue(call), ConsentReceipt.serialize)),
    inPlainCode(() => {}, sign),
    inEffect(run, Effect.map(consentText(), received), (receipt) => ConsentVerifier.verify(receipt, call)),
    inPlainCode(() => received(sign()), verify)
  ])
  peerRow("Issue a receipt to text", issued, "fast-jwt and canonicalize", peerIssued)
  peerRow("Verify a receipt from text", verified, "fast-jwt and canonicalize", peerVerified)

  table("Capabilities", "Work", "Ours")
  const options = { capabilityId: "capability:org.example/read@1.0.0", audience: "desk", issuedAt: 0, expiresAt: 4e9 }
  const [made, checked] = await compare(20_000, [
    inEffect(run, Effect.succeed(options), CapabilityGrant.make),
    inEffect(run, CapabilityGrant.make(options), (grant) =>
      CapabilityValidity.check(grant, { expectedAudience: "desk" })
    )
  ])
  timeRow("`CapabilityGrant.make`", made)
  timeRow("`CapabilityValidity.check`", checked)
}
