import { expect, it } from "@effect/vitest"
import canonicalize from "canonicalize"
import { Effect, Option, Redacted, Schema } from "effect"
import { Action, ApprovalVerifier } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { runScript } from "../support/children.ts"
import { codeOf, digest, finance, issueText, range, seeded } from "../support/fixtures.ts"

const LEAVES = [
  [Schema.String, ["", "7", "NaN", "1970-01-01T00:00:00.000Z", "\ud83d", "é\n"]],
  [Schema.Number, [0, 1.5, NaN, Infinity, 2 ** 53, 1e21]],
  [Schema.BigInt, [7n]],
  [Schema.NumberFromString, [7]],
  [Schema.Boolean, [true]],
  [Schema.Null, [null]],
  [Schema.Undefined, [undefined]],
  [Schema.Date, [new Date(0)]],
  [Schema.Uint8Array, [new Uint8Array([1])]],
  [Schema.Unknown, [{ a: undefined, b: null }, new Map(), "7", [undefined]]]
]

/** A random schema, and a value that mostly fits it. */
const generate = (random, depth) => {
  if (depth === 0 || random.below(4) === 0) {
    const [schema, values] = random.pick(LEAVES)
    return [schema, random.pick(values)]
  }
  const [[A, a], [B, b]] = [generate(random, depth - 1), generate(random, depth - 1)]
  const fields = { a: A, b: Schema.optional(B) }
  const value = random.pick([{ a, b }, { a }, { a, b: undefined }, { a, c: b }])
  class Row extends Schema.Class<Row>("Row")(fields) {}
  return random.pick([
    () => [Schema.Struct(fields), value],
    () => [Row, Object.assign(Object.create(Row.prototype), value)],
    () => [Schema.Union([A, B]), b],
    () => [Schema.Array(A), [a, a]],
    () => [Schema.Record(Schema.String, A), { k: a }],
    () => [Schema.Option(A), Option.some(a)],
    () => [Schema.Redacted(A), Redacted.make(a)],
    () => [Schema.ReadonlyMap(Schema.String, A), new Map([["k", a]])]
  ])()
}

/** Everything that a handler could tell apart, other than an undefined property from an absent one. */
const visible = (value) => {
  if (Redacted.isRedacted(value)) return ["redacted", visible(Redacted.value(value))]
  if (typeof value !== "object" || value === null) return value
  const entries = value instanceof Map ? [...value] : value instanceof Date ? [["time", +value]] : Object.entries(value)
  const kept = entries.filter(([, item]) => item !== undefined || Array.isArray(value) || value instanceof Map)
  return [value.constructor?.name, Object.fromEntries(kept.map(([key, item]) => [key, visible(item)]))]
}

it.effect("a handler gets what was passed, or the call is refused", () =>
  Effect.gen(function* () {
    const random = seeded("handler input")
    const counts = { ran: 0, refused: 0 }
    for (const _ of range(3000)) {
      const [schema, input] = generate(random, 3)
      const action = Action.define("a", schema)
      const actionDigest = yield* Effect.orElseSucceed(action.digest(input), () => digest("other"))
      const guarded = ApprovalVerifier.guard(action, { reviewerRole: finance }, (received) =>
        Effect.sync(() => expect(visible(received)).toEqual(visible(input)))
      )
      const code = yield* codeOf(guarded(input, yield* issueText({ actionDigest })))
      expect(code).toMatch(/^(ok|invalid_input|ambiguous_input|invalid_json_value|unsafe_integer)$/)
      counts[code === "ok" ? "ran" : "refused"]++
    }
    expect(counts.ran).toBeGreaterThan(1500)
    expect(counts.refused).toBeGreaterThan(300)
  }).pipe(Effect.provide(TestApprovals.layer()))
)

it.effect("Action.digest agrees with the reference implementation of RFC 8785", () =>
  Effect.gen(function* () {
    const random = seeded("rfc 8785")
    const texts = ["", "10", "9", "é", "\u{1f489}", "\uff5e", '"\\\u0000\u007f\u2028', "__proto__"]
    const json = (depth) =>
      random.pick([
        () => random.pick([null, true, -0, 1e21, 1e-7, 0.1 + 0.2, 2 ** 53 - 1, ...texts]),
        () => range(random.below(depth + 1)).map(() => json(depth - 1)),
        () => Object.fromEntries(range(random.below(depth + 1)).map(() => [random.pick(texts), json(depth - 1)]))
      ])()
    for (const value of range(2000).map(() => json(4)))
      expect(yield* Action.digest(value)).toBe(digest(canonicalize(value)))
  })
)

it("refuses 17 MiB of empty objects within a 512 MB heap", async () => {
  const codes = await runScript(new URL("./manyObjects.ts", import.meta.url), ["--max-old-space-size=512"])
  expect(codes).toEqual(["json_too_large", "json_too_large", "json_too_large"])
})
