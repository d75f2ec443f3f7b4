/** The only module that touches `node:crypto`. */
import * as Result from "effect/Result"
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

const FIELD_PRIME = 2n ** 255n - 19n
const ORDER_8_Y = 0x05fc536d880238b13933c6d305acdfd5f098eff289f4c345b027b2c28f95e826n
// The y of the eight points of small order. Under such a public key, one constant signature fits many messages.
const SMALL_ORDER = [0n, 1n, FIELD_PRIME - 1n, ORDER_8_Y, FIELD_PRIME - ORDER_8_Y]

/** The 32 bytes of the public key, in base64url. */
export const ed25519PublicPart = (key: KeyObject): string => key.export({ format: "jwk" }).x ?? ""

export const isEd25519Key = (value: unknown): value is KeyObject => {
  if (!(value instanceof NodeCrypto.KeyObject) || value.asymmetricKeyType !== "ed25519") return false
  const encoded = BigInt(`0x${Buffer.from(ed25519PublicPart(value), "base64url").reverse().toString("hex")}`)
  return !SMALL_ORDER.includes(BigInt.asUintN(255, encoded) % FIELD_PRIME)
}

const KEY_FILE_MARKS = ["-----BEGIN", '"kty"', "ssh-ed25519 ", "ssh-rsa ", "ecdsa-sha2-"]
const DER_SEQUENCE = 0x30

/** Whether these are the bytes of a key file or a certificate: PEM, JWK, OpenSSH or DER. */
export const isKeyFile = (bytes: Uint8Array): boolean => {
  const key = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  const readers = [
    () => NodeCrypto.createPublicKey({ key, format: "der", type: "spki" }),
    () => NodeCrypto.createPublicKey({ key, format: "der", type: "pkcs1" }),
    () => new NodeCrypto.X509Certificate(key)
  ]
  return (
    KEY_FILE_MARKS.some((mark) => key.includes(mark)) ||
    (key[0] === DER_SEQUENCE && readers.some((read) => Result.isSuccess(Result.try<unknown>(read))))
  )
}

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

export const sha256Url = (text: string): string => NodeCrypto.hash("sha256", text, "base64url")

/** 32 bytes for one purpose, by HKDF-SHA-256. */
export const deriveKey = (root: KeyObject, purpose: string): Uint8Array =>
  new Uint8Array(NodeCrypto.hkdfSync("sha256", root, "", purpose, 32))

// What PKCS #8 puts before the 32 bytes of an Ed25519 private key.
const ED25519_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex")

export const ed25519FromSeed = (seed: Uint8Array): KeyObject =>
  NodeCrypto.createPrivateKey({ key: Buffer.concat([ED25519_PREFIX, seed]), format: "der", type: "pkcs8" })

/** Throws unless `x` is 32 bytes in base64url. */
export const ed25519FromPublicPart = (x: string): KeyObject =>
  NodeCrypto.createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" })

const [NONCE_BYTES, TAG_BYTES] = [12, 16]

/** AES-256-GCM with a random nonce. Gives the nonce, the ciphertext and the tag, in parts. */
export const encrypt = (key: KeyObject, associated: string, text: string): ReadonlyArray<Uint8Array> => {
  const nonce = Buffer.from(randomHex(), "hex").subarray(0, NONCE_BYTES)
  const cipher = NodeCrypto.createCipheriv("aes-256-gcm", key, nonce).setAAD(Buffer.from(associated))
  return [nonce, cipher.update(text, "utf8"), cipher.final(), cipher.getAuthTag()]
}

/** Throws unless the tag matches. */
export const decrypt = (key: KeyObject, associated: string, sealed: Uint8Array): string => {
  const decipher = NodeCrypto.createDecipheriv("aes-256-gcm", key, sealed.subarray(0, NONCE_BYTES), {
    authTagLength: TAG_BYTES
  })
  decipher.setAAD(Buffer.from(associated)).setAuthTag(sealed.subarray(-TAG_BYTES))
  const plain = decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES))
  decipher.final()
  return plain.toString()
}
