import { describe, expect, it } from "@effect/vitest"
import { Config, ConfigProvider, Context, Effect, Layer, Redacted } from "effect"
import { ApprovalKey, ApprovalSigner, ApprovalVerifier, KeyProvider } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { createHmac, generateKeyPairSync, randomBytes, verify } from "node:crypto"
import { codeOf, expected, finance, issueText, support } from "../support/fixtures.ts"

const using = (keys) => Effect.provide(TestApprovals.layer({ keys }))
const usingKey = (key) => using(Layer.unwrap(Effect.map(key, KeyProvider.layerKey)))
const consume = (token, target = expected) => codeOf(ApprovalVerifier.consume(token, target))
const claimsOf = (token) => JSON.stringify({ ...JSON.parse(token), signature: undefined })
const hmacOf = (key, token) => `hmac-sha256:${createHmac("sha256", key).update(claimsOf(token)).digest("hex")}`

const { privateKey, publicKey } = generateKeyPairSync("ed25519")
const privatePem = privateKey.export({ type: "pkcs8", format: "pem" })
const publicPem = publicKey.export({ type: "spki", format: "pem" })

describe("KeyProvider", () => {
  it.effect("layerKey copies its bytes, and serves only the id default", () =>
    Effect.gen(function* () {
      const bytes = randomBytes(32)
      const original = Buffer.from(bytes)
      const Keys = KeyProvider.layerKey(Redacted.make(bytes))
      bytes.fill(0)
      const token = yield* using(Keys)(issueText())
      expect(JSON.parse(token).signature).toBe(hmacOf(original, token))
      expect(yield* using(Keys)(consume(token.replace("default", "other")))).toBe("unknown_key")
    })
  )

  it.effect.each([
    ["short", randomBytes(31)],
    ["text", "a".repeat(64)],
    ["a public key in PEM", Buffer.from(publicPem)],
    ["a public key in DER", publicKey.export({ type: "spki", format: "der" })]
  ])("refuses a secret that is %s", ([, key]) =>
    Effect.gen(function* () {
      expect(yield* codeOf(Layer.build(KeyProvider.layerKey(key)))).toBe("invalid_key")
      expect(yield* codeOf(ApprovalKey.hmac(key))).toBe("invalid_key")
      expect(yield* codeOf(using(KeyProvider.layerMap({ default: key }))(issueText()))).toBe("invalid_key")
    })
  )

  it.effect("layerMap follows a rotation without a restart", () => {
    const keys = new Map([["default", randomBytes(32)]])
    return Effect.gen(function* () {
      const [first, second] = [yield* issueText(), yield* issueText()]
      keys.set("next", randomBytes(32))
      const third = yield* Effect.provide(
        issueText({ nonce: `nonce_${"f".repeat(32)}` }),
        ApprovalSigner.layer({ keyId: "next" })
      )
      expect(yield* consume(first)).toBe("ok")
      const saved = [
        (yield* KeyProvider.KeyProvider).get("default"),
        (yield* ApprovalSigner.ApprovalSigner).keyFor(finance)
      ]
      keys.delete("default")
      expect(yield* Effect.forEach(saved, codeOf)).toEqual(["unknown_key", "unknown_key"])
      expect([yield* consume(second), yield* consume(third)]).toEqual(["unknown_key", "ok"])
    }).pipe(using(KeyProvider.layerMap(keys)))
  })

  it.effect.each([
    ["layerMap", (bytes) => KeyProvider.layerMap({ default: bytes })],
    ["a lookup", (bytes) => KeyProvider.layer(() => Effect.succeed(Redacted.make(bytes)))],
    ["a lookup that adds roles", (bytes) => KeyProvider.layer(() => ApprovalKey.hmac(bytes, { roles: [finance] }))]
  ])("%s refuses bytes that have been wiped, so that nobody can sign with zeros", ([, keysFor]) => {
    const bytes = Buffer.concat([Buffer.alloc(1), randomBytes(31)])
    return Effect.gen(function* () {
      const token = yield* issueText()
      const forged = { ...JSON.parse(token), signature: hmacOf(Buffer.alloc(32), token) }
      bytes.fill(0)
      expect([yield* consume(forged), yield* codeOf(issueText())]).toEqual(["invalid_key", "invalid_key"])
    }).pipe(using(keysFor(bytes)))
  })

  it.effect("layerMap reads only a record's own keys", () =>
    Effect.gen(function* () {
      expect(yield* consume((yield* issueText()).replace("default", "constructor"))).toBe("unknown_key")
    }).pipe(using(KeyProvider.layerMap({ default: randomBytes(32) })))
  )

  const fail = () => JSON.parse("{")
  it.effect.each([
    ["fails", KeyProvider.layer(() => Effect.fail("down"))],
    ["dies", KeyProvider.layer(() => Effect.die("bug"))],
    ["throws", KeyProvider.layer(fail)],
    ["is a map that throws", KeyProvider.layerMap({ get: fail })]
  ])("is unavailable when the lookup %s", ([, keys]) =>
    Effect.map(codeOf(using(keys)(issueText())), (code) => expect(code).toBe("key_provider_unavailable"))
  )

  it.effect("gives a lookup the services that it needs", () => {
    const Vault = Context.Service("Vault")
    const keys = Layer.provide(
      KeyProvider.layer(() => Vault),
      Layer.succeed(Vault, randomBytes(32))
    )
    return Effect.map(using(keys)(Effect.flatMap(issueText(), consume)), (code) => expect(code).toBe("ok"))
  })

  const fromEnvironment = (config, env) =>
    using(Layer.provide(KeyProvider.layerConfig(config), ConfigProvider.layer(ConfigProvider.fromEnv({ env }))))

  it.effect("layerConfig reads hex and PEM, as files save them", () =>
    Effect.gen(function* () {
      const bytes = randomBytes(32)
      const KEY = `${bytes.toString("hex").toUpperCase()}\r\n`
      const token = yield* fromEnvironment(Config.Redacted("KEY"), { KEY })(issueText())
      expect(JSON.parse(token).signature).toBe(hmacOf(bytes, token))

      const byId = { default: Config.Redacted("KEY") }
      const signed = yield* fromEnvironment(byId, { KEY: `\uFEFF${privatePem.replaceAll("\n", "\r\n")}` })(issueText())
      expect(yield* fromEnvironment(byId, { KEY: publicPem })(consume(signed))).toBe("ok")
    })
  )

  it.effect("layerConfig refuses text that is only partly hex, and reports a missing variable", () =>
    Effect.gen(function* () {
      const failure = (env) => Effect.flip(fromEnvironment(Config.Redacted("KEY"), env)(Effect.void))
      expect((yield* failure({ KEY: `${"ab".repeat(32)}zz` })).code).toBe("invalid_key")
      expect((yield* failure({}))._tag).toBe("ConfigError")
    })
  )
})

describe("ApprovalKey", () => {
  const signed = usingKey(ApprovalKey.ed25519(privateKey))(issueText())
  const withPublicKey = usingKey(ApprovalKey.ed25519(publicKey))

  it.effect("signs with Ed25519 over the canonical claims, and the public key verifies", () =>
    Effect.gen(function* () {
      const token = yield* signed
      const { schema_version, signature } = JSON.parse(token)
      expect(schema_version).toBe("effect-approvals.approval_token.ed25519.v1")
      expect(verify(null, Buffer.from(claimsOf(token)), publicKey, Buffer.from(signature.slice(8), "hex"))).toBe(true)
      expect(yield* withPublicKey(Effect.all([consume(token), consume(token)]))).toEqual(["ok", "replayed"])
    })
  )

  it.effect("cannot sign with a public key", () =>
    Effect.map(Effect.flip(withPublicKey(issueText())), (error) =>
      expect(error).toMatchObject({ code: "key_cannot_sign", field: "key" })
    )
  )

  it.effect("decides the algorithm, so a token of the other kind is refused", () =>
    Effect.gen(function* () {
      const withHmac = usingKey(ApprovalKey.hmac(randomBytes(32)))
      const rawPublicKey = Buffer.from(publicKey.export({ format: "jwk" }).x, "base64url")
      expect(yield* withHmac(consume(yield* signed))).toBe("invalid_signature")
      expect(yield* withPublicKey(consume(yield* usingKey(ApprovalKey.hmac(rawPublicKey))(issueText())))).toBe(
        "invalid_signature"
      )
    })
  )

  it.effect.each([
    ["HMAC", (options) => ApprovalKey.hmac(TestApprovals.key, options)],
    ["Ed25519", (options) => ApprovalKey.ed25519(Redacted.make(privatePem), options)]
  ])("limits an %s key to its roles, and claims nothing outside them", ([, makeKey]) =>
    Effect.gen(function* () {
      const keys = { default: yield* makeKey() }
      yield* Effect.gen(function* () {
        const token = yield* issueText()
        keys.default = yield* makeKey({ roles: [support, `${finance}@1.0.0`] })
        expect(yield* codeOf(issueText())).toBe("key_role_not_allowed")
        expect(yield* consume(token)).toBe("key_role_not_allowed")
        keys.default = yield* makeKey({ roles: [finance] })
        expect([yield* codeOf(issueText()), yield* consume(token)]).toEqual(["ok", "ok"])
      }).pipe(using(KeyProvider.layerMap(keys)))
    })
  )

  it.effect("refuses other keys and malformed roles", () =>
    Effect.gen(function* () {
      expect(yield* codeOf(ApprovalKey.ed25519(generateKeyPairSync("x25519").publicKey))).toBe("invalid_key")
      expect(yield* codeOf(ApprovalKey.ed25519("not a key"))).toBe("invalid_key")
      expect(yield* codeOf(ApprovalKey.ed25519(publicKey, { roles: finance }))).toBe("invalid_roles")
      expect(yield* codeOf(ApprovalKey.ed25519(publicKey, { roles: ["finance"] }))).toBe("invalid_reviewer_role")
    })
  )
})
