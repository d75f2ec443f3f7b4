/** The only module that touches `node:crypto`. */
import * as NodeCrypto from "node:crypto"

export type KeyObject = NodeCrypto.KeyObject

export const sha256 = (text: string): string => `sha256:${NodeCrypto.hash("sha256", text)}`

/** The 32 bytes of a digest as a one-byte string, which a Map can key on, in under half the memory of its text. */
export const sha256Bytes = (text: string): string => NodeCrypto.hash("sha256", text, "binary")

/** A digest that cannot collide with one made for another purpose. */
export const domainDigest = (domain: string, text: string): string => sha256(`${domain}\0${text}`)

export const hmacHex = (key: KeyObject | Uint8Array, text: string): string =>
  NodeCrypto.createHmac("sha256", key).update(text).digest("hex")

export const secretKey = (bytes: Uint8Array): KeyObject => NodeCrypto.createSecretKey(bytes)

const [expectedHex, givenHex] = [Buffer.alloc(64), Buffer.alloc(64)]

/** In constant time. The buffers are reused, since making two costs a fifth of the HMAC. */
export const hmacMatches = (key: KeyObject, text: string, hex: string): boolean => {
  expectedHex.write(hmacHex(key, text))
  return hex.length === 64 && givenHex.write(hex) === 64 && NodeCrypto.timingSafeEqual(expectedHex, givenHex)
}

/** Throws on text that is not a PEM key. */
export const keyFromPem = (pem: string): KeyObject =>
  pem.includes("PRIVATE KEY-----") ? NodeCrypto.createPrivateKey(pem) : NodeCrypto.createPublicKey(pem)

export const isEd25519Key = (value: unknown): value is KeyObject =>
  value instanceof NodeCrypto.KeyObject && value.asymmetricKeyType === "ed25519"

export const ed25519SignHex = (key: KeyObject, text: string): string =>
  NodeCrypto.sign(null, Buffer.from(text), key).toString("hex")

export const ed25519Verify = (key: KeyObject, text: string, signatureHex: string): boolean =>
  NodeCrypto.verify(null, Buffer.from(text), key, Buffer.from(signatureHex, "hex"))

// One call into the CSPRNG costs as much as signing a token, so it fills a pool, as `randomUUID` does.
const pool = Buffer.alloc(4096)
let poolOffset = pool.length

/** 128 random bits, as 32 hex digits. */
export const randomHex = (): string => {
  if (poolOffset === pool.length) {
    NodeCrypto.randomFillSync(pool)
    poolOffset = 0
  }
  poolOffset += 16
  return pool.toString("hex", poolOffset - 16, poolOffset)
}
