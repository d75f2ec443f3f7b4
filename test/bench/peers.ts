// The peers do the same work as we do: a random id when signing, and when verifying, the id's digest, a claim, both
// comparisons and the token's digest.
import { createSigner, createVerifier } from "fast-jwt"
import { jwtVerify, SignJWT } from "jose"
import { hash, randomBytes, randomUUID } from "node:crypto"

export const key = randomBytes(32)

const claimsFor = ({ actionDigest, reviewerRole }) => ({
  action_digest: actionDigest,
  reviewer_role: reviewerRole,
  jti: randomUUID()
})

export const claimInMap =
  (claims = new Map()) =>
  (id, expiresAt) =>
    !claims.has(id) && Boolean(claims.set(id, expiresAt))

export const finish = (token, payload, expected, claim) => {
  if (!claim(hash("sha256", payload.jti), payload.exp)) throw new Error("replayed")
  if (payload.action_digest !== expected.actionDigest || payload.reviewer_role !== expected.reviewerRole)
    throw new Error("mismatch")
  return hash("sha256", token)
}

export const fastJwt = (algorithm = "HS256", signingKey = key, verifyingKey = key) => {
  const sign = createSigner({ key: signingKey, algorithm, kid: "default", expiresIn: 300_000 })
  const verify = createVerifier({ key: verifyingKey, algorithms: [algorithm] })
  return {
    sign,
    verify,
    issue: (expected) => sign(claimsFor(expected)),
    consume: (token, expected, claim) => finish(token, verify(token), expected, claim)
  }
}

const imported = await crypto.subtle.importKey("raw", key, { name: "HMAC", hash: "SHA-256" }, false, ["sign", "verify"])

export const jose = {
  issue: (expected) =>
    new SignJWT(claimsFor(expected))
      .setProtectedHeader({ alg: "HS256", kid: "default" })
      .setIssuedAt()
      .setExpirationTime("5m")
      .sign(imported),
  consume: async (token, expected, claim) =>
    finish(token, (await jwtVerify(token, imported, { algorithms: ["HS256"] })).payload, expected, claim)
}
