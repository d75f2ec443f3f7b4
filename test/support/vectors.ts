import { Effect } from "effect"
import { KeyProvider } from "effect-approvals"
import { TestClock } from "effect/testing"
import { readFileSync } from "node:fs"
import { expect } from "vitest"

export const vectors = (name) =>
  JSON.parse(readFileSync(new URL(`../vectors/${name}.json`, import.meta.url), "utf8")).cases

export const camelCased = (object) =>
  Object.fromEntries(
    Object.entries(object).map(([key, value]) => [key.replace(/_(.)/g, (_, c) => c.toUpperCase()), value])
  )

export const keysOf = ({ keys, unavailable_keys = [] }) =>
  KeyProvider.layer((keyId) =>
    unavailable_keys.includes(keyId)
      ? Effect.fail("down")
      : Effect.succeed(Object.hasOwn(keys, keyId) ? Buffer.from(keys[keyId], "hex") : undefined)
  )

export const setSeconds = (seconds) => TestClock.setTime(Math.round(seconds * 1000))

/** Where a vector names no field, ours may name one. */
export const expectVector = (effect, { error, ok }) =>
  Effect.match(effect, {
    onSuccess: (value) => expect({ ok: value, error: undefined }).toEqual({ ok, error }),
    onFailure: ({ code, field }) => expect({ code, field: error?.field === null ? null : field }).toEqual(error)
  })
