/**
 * Finds the key for a key id. Signers and verifiers ask on every call, so a removed key stops working at once.
 *
 * @module
 */
import * as Cause from "effect/Cause"
import * as Config from "effect/Config"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import type * as Redacted from "effect/Redacted"
import {
  ApprovalInvalidConfiguration,
  ApprovalKeyProviderUnavailable,
  ApprovalUnknownKey
} from "../core/ApprovalError.ts"
import { Setting } from "../core/internal/Check.ts"
import { unredact } from "../core/internal/unredact.ts"
import * as ApprovalKey from "./ApprovalKey.ts"
import { readKeyOrThrow } from "./internal/Key.ts"
import { type Lookup, type LookupError, toProvider } from "./internal/lookup.ts"

/** Bytes stand for an HMAC key that serves every role. */
export type Key = Uint8Array | Redacted.Redacted<Uint8Array> | ApprovalKey.ApprovalKey

export type { LookupError }

/** The service. Build it with one of this module's Layers. */
export class KeyProvider extends Context.Service<KeyProvider, { readonly get: Lookup }>()(
  "effect-approvals/KeyProvider"
) {}

/** The id of a key that was given without one, and the id that signers use unless told otherwise. */
export const DEFAULT_KEY_ID = "default"

const found = (given: Key | undefined): Effect.Effect<ApprovalKey.ApprovalKey, LookupError> => {
  if (Predicate.isNullish(given)) return Effect.fail(new ApprovalUnknownKey())
  return Setting.run(() => readKeyOrThrow(given))
}

const fromFunction = (lookup: (keyId: string) => Key | undefined): KeyProvider["Service"] =>
  toProvider((keyId) => {
    try {
      return found(lookup(keyId))
    } catch {
      return Effect.fail(new ApprovalKeyProviderUnavailable())
    }
  })

/**
 * One key, under the id `default`.
 *
 * @example
 * ```ts
 * import { KeyProvider } from "effect-approvals"
 * import { randomBytes } from "node:crypto"
 *
 * const Keys = KeyProvider.layerKey(randomBytes(32))
 * ```
 */
export const layerKey = (key: Key): Layer.Layer<KeyProvider, ApprovalInvalidConfiguration> => {
  const only = Setting.run(() => readKeyOrThrow(key))
  const service = toProvider((keyId) => (keyId === DEFAULT_KEY_ID ? only : found(undefined)))
  return Layer.effect(KeyProvider, Effect.as(only, service))
}

type KeyMap = ReadonlyMap<string, Key> | Readonly<Record<string, Key>>

const isMap = (keys: KeyMap): keys is ReadonlyMap<string, Key> => Predicate.isFunction(keys.get)

/**
 * Keys by id, from a `Map` or a record that is read on every lookup, so rotation needs no restart.
 *
 * Bytes are read on every lookup too, and are refused once wiped. To retire a key, delete its entry.
 *
 * @example
 * ```ts
 * import { KeyProvider } from "effect-approvals"
 * import { randomBytes } from "node:crypto"
 *
 * const keys = new Map([["k1", randomBytes(32)]])
 * const Keys = KeyProvider.layerMap(keys)
 * keys.set("k2", randomBytes(32))
 * keys.delete("k1")
 * ```
 */
export const layerMap = (keys: KeyMap): Layer.Layer<KeyProvider> =>
  Layer.succeed(
    KeyProvider,
    fromFunction((keyId) => (isMap(keys) ? keys.get(keyId) : Object.hasOwn(keys, keyId) ? keys[keyId] : undefined))
  )

/**
 * Keys from your own lookup, which gives `undefined` for an unknown id.
 *
 * The id comes from a document that is not verified yet, so never put it in a path or a query unchecked. Any failure
 * or defect of the lookup becomes `ApprovalKeyProviderUnavailable`, without its details.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { KeyProvider } from "effect-approvals"
 *
 * declare const vault: { read(keyId: string): Promise<Uint8Array | undefined> }
 * const Keys = KeyProvider.layer((keyId) => Effect.tryPromise(() => vault.read(keyId)))
 * ```
 */
export const layer = <R = never>(
  lookup: (keyId: string) => Effect.Effect<Key | undefined, unknown, R>
): Layer.Layer<KeyProvider, never, R> =>
  Effect.map(Effect.context<R>(), (services) =>
    KeyProvider.of({
      get: (keyId) =>
        Effect.suspend(() => lookup(keyId)).pipe(
          Effect.provideContext(services),
          Effect.catchCause((cause): Effect.Effect<never, LookupError> => {
            const error = Cause.squash(cause)
            return error instanceof ApprovalInvalidConfiguration ? error : new ApprovalKeyProviderUnavailable()
          }),
          Effect.flatMap(found)
        )
    })
  ).pipe(Layer.effect(KeyProvider), Layer.fresh)

type KeyConfig = Config.Config<Redacted.Redacted<string> | Key>

const fromConfigValue = (value: unknown): Effect.Effect<ApprovalKey.ApprovalKey, ApprovalInvalidConfiguration> => {
  const given = unredact(value)
  if (!Predicate.isString(given)) return Setting.run(() => readKeyOrThrow(given))
  const text = given.trim()
  if (text.includes("-----BEGIN")) return ApprovalKey.ed25519(text)
  // Not `Buffer.from`, which would leave the key in a pool that other buffers share.
  const bytes = Buffer.alloc(text.length >> 1)
  // Writing stops at the first character that is not hex, which would silently weaken the key.
  const isHex = bytes.write(text, "hex") * 2 === text.length
  return Setting.run(() => (isHex ? readKeyOrThrow(bytes) : Setting.refuse("invalid_key", "key")))
}

/**
 * Keys from Effect `Config`, read once: one `Config` for the id `default`, or a record of them by id.
 *
 * Text is an HMAC key in hex (`openssl rand -hex 32`) or an Ed25519 key in PEM.
 *
 * @example
 * ```ts
 * import { Config } from "effect"
 * import { KeyProvider } from "effect-approvals"
 *
 * const OneKey = KeyProvider.layerConfig(Config.Redacted("APPROVAL_KEY"))
 * const Rotating = KeyProvider.layerConfig({ k1: Config.Redacted("OLD_KEY"), k2: Config.Redacted("NEW_KEY") })
 * ```
 */
export const layerConfig = (
  config: KeyConfig | Readonly<Record<string, KeyConfig>>
): Layer.Layer<KeyProvider, Config.ConfigError | ApprovalInvalidConfiguration> =>
  Effect.gen(function* () {
    const configs = yield* Setting.run(() =>
      Object.entries(isKeyConfig(config) ? { [DEFAULT_KEY_ID]: config } : config).map(
        ([keyId, one]) => [keyId, Setting.expect({ code: "invalid_options", is: isKeyConfig }, one)] as const
      )
    )
    const keys = new Map<string, Key>()
    for (const [keyId, one] of configs) keys.set(keyId, yield* fromConfigValue(yield* one))
    return fromFunction((keyId) => keys.get(keyId))
  }).pipe(Layer.effect(KeyProvider), Layer.fresh)

const isKeyConfig = (value: unknown): value is KeyConfig => Config.isConfig(value)
