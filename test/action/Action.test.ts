import { describe, expect, it } from "@effect/vitest"
import {
  BigDecimal,
  Chunk,
  DateTime,
  Effect,
  Equal,
  Option,
  Redacted,
  Schema,
  SchemaGetter,
  SchemaTransformation
} from "effect"
import { Action, Digest, Role } from "effect-approvals"
import { codeOf, digest, Refund, refund } from "../support/fixtures.ts"
import { inspect } from "node:util"
import { z } from "zod"

const cycle = {}
cycle.self = cycle

describe("Action.digest", () => {
  it.effect("hashes the RFC 8785 form", () =>
    Effect.gen(function* () {
      const value = {
        b: [1e21, 1e-7, 0.5, -0, null, true],
        10: "\u00e9\n",
        9: {},
        "\u{1f489}": 1,
        "\uff5e": 2,
        gone: undefined
      }
      const canonical = '{"10":"\u00e9\\n","9":{},"b":[1e+21,1e-7,0.5,0,null,true],"\u{1f489}":1,"\uff5e":2}'
      expect(yield* Action.digest(value)).toBe(digest(canonical))
      expect(yield* Action.digest(Object.assign(Object.create(null), { toJSON: 1 }))).toBe(digest('{"toJSON":1}'))
      expect(yield* Action.digest(JSON.parse('{"__proto__":1}'))).toBe(digest('{"__proto__":1}'))
    })
  )

  const refused = {
    Map: new Map(),
    Date: new Date(0),
    bytes: new Uint8Array(1),
    instance: new (class Order {})(),
    "array subclass": new (class Rows extends Array {})(),
    "boxed string": Object("a"),
    bigint: 1n,
    NaN: NaN,
    Infinity: Infinity,
    function: () => 1,
    symbol: Symbol("a"),
    "lone surrogate": "\ud83d",
    "undefined item": [undefined],
    hole: Object.assign([], { 1: 1 }),
    "array property": Object.assign([1], { extra: 1 }),
    "symbol key": { [Symbol("a")]: 1 },
    "hidden property": Object.defineProperty({}, "a", { value: 1 }),
    "hidden toJSON": Object.defineProperty([], "toJSON", { value: () => 1 }),
    "throwing getter": {
      get a() {
        throw new Error("secret")
      }
    }
  }
  it.effect.each(Object.keys(refused))("refuses a %s", (name) =>
    Effect.gen(function* () {
      expect(yield* codeOf(Action.digest(refused[name]))).toBe("invalid_json_value")
      expect(yield* codeOf(Action.digest({ nested: [refused[name]] }))).toBe("invalid_json_value")
    })
  )

  it.effect("refuses undefined, a cycle, and a value that would be huge once written", () =>
    Effect.gen(function* () {
      let bomb = ["x".repeat(1000)]
      for (let level = 0; level < 60; level++) bomb = [bomb, bomb]
      const codes = yield* Effect.forEach([undefined, cycle, bomb], (value) => codeOf(Action.digest(value)))
      expect(codes).toEqual(["invalid_json_value", "json_too_deep", "json_too_large"])
    })
  )
})

describe("Action.define", () => {
  const definedDigest = (name, json) => digest(`effect-approvals.action.v1\0{"action":"${name}","input":${json}}`)

  it.effect("hashes the name and the encoded input, and gives that JSON", () =>
    Effect.gen(function* () {
      const expected = definedDigest("refund", '{"cents":5000,"order":"A-1009"}')
      expect(yield* Refund.digest({ ...refund, extra: undefined })).toBe(expected)
      expect(yield* Refund.snapshot(refund)).toMatchObject({ digest: expected, input: refund, json: refund })
    })
  )

  it.effect("encodes what plain JSON cannot hold", () =>
    Effect.gen(function* () {
      const action = Action.define("pay", Schema.Struct({ at: Schema.Date, wei: Schema.BigInt }))
      const input = { at: new Date(0), wei: 10n ** 20n }
      expect(yield* action.snapshot(input)).toEqual({
        digest: definedDigest("pay", '{"at":"1970-01-01T00:00:00.000Z","wei":"100000000000000000000"}'),
        input
      })
      expect(yield* action.decode((yield* action.snapshot(input)).json)).toEqual(input)
    })
  )

  const Noted = Schema.Struct({ note: Schema.optional(Schema.NullOr(Schema.String)) })
  class Line extends Schema.Class<Line>("Line")({ note: Schema.optional(Schema.String) }) {}

  it.effect.each([
    ["a struct", Noted, (value) => value],
    ["an array", Schema.Array(Noted), (value) => [value]],
    ["a class", Line, (value) => new Line(value)],
    ["an Option", Schema.Option(Noted), Option.some],
    ["a Chunk", Schema.Chunk(Noted), Chunk.of],
    ["a Map", Schema.ReadonlyMap(Schema.String, Noted), (value) => new Map([["k", value]])],
    ["a renamed key", Noted.pipe(Schema.encodeKeys({ note: "n" })), (value) => value]
  ])("counts an undefined property as absent in %s", ([, schema, wrap]) =>
    Effect.gen(function* () {
      const action = Action.define("note", schema)
      expect(yield* action.digest(wrap({ note: undefined }))).toBe(yield* action.digest(wrap({})))
    })
  )

  it.effect("keeps null apart from absent, and a required undefined readable", () =>
    Effect.gen(function* () {
      const action = Action.define("note", Noted)
      expect(yield* action.snapshot({ note: null })).toEqual({
        digest: definedDigest("note", '{"note":null}'),
        input: { note: null }
      })
      const required = Action.define("note", Schema.Struct({ note: Schema.UndefinedOr(Schema.String) }))
      expect((yield* required.snapshot({ note: undefined })).input).toStrictEqual({ note: undefined })
    })
  )

  class Memo extends Schema.Class<Memo>("Memo")(Line.fields) {}
  class Empty extends Schema.Class<Empty>("Empty")({}) {}
  class Loose extends Schema.Class<Loose>("Loose")({ data: Schema.Unknown, must: Schema.UndefinedOr(Schema.Int) }) {}
  const untagged = (tag) => Schema.Struct({ _tag: Schema.tagDefaultOmit(tag) })
  const Whole = Schema.Struct({ order: Schema.String })
  const WholeOrPart = Schema.Union([Whole, Refund.schema])
  const omitting = (schema, fallback) =>
    Schema.Struct({
      a: schema.pipe(Schema.withDecodingDefaultKey(Effect.succeed(fallback), { encodingStrategy: "omit" }))
    })
  const through = (schema, encode) =>
    schema.pipe(Schema.decode({ decode: SchemaGetter.passthrough(), encode: SchemaGetter.transform(encode) }))
  const Lower = Schema.String.pipe(Schema.decode(SchemaTransformation.toLowerCase()))
  const Labels = Schema.Record(Schema.String, Schema.String)
  const FreeForm = Schema.Record(Schema.String, Schema.Unknown)
  const Query = Schema.Struct({ where: Schema.Struct({ userId: Schema.optional(Schema.String) }) })
  const Mixed = Schema.Struct({ ...Noted.fields, a: Schema.UndefinedOr(Schema.Int) })
  const Secret = Schema.Redacted(Schema.String)

  it.effect.each([
    [
      "an UndefinedOr beside an optional NullOr",
      Mixed,
      { a: undefined, note: undefined },
      { a: undefined },
      '{"a":null}'
    ],
    [
      "free-form data in a class",
      Loose,
      new Loose({ data: { a: undefined, b: [{ c: undefined }] }, must: undefined }),
      new Loose({ data: { b: [{}] }, must: undefined }),
      '{"data":{"b":[{}]},"must":null}'
    ],
    ["an empty class", Empty, new Empty({}), new Empty({}), "{}"],
    [
      "one name, required here and optional there",
      Schema.Struct({ a: Schema.UndefinedOr(Schema.Int), b: Schema.Struct({ a: Schema.optionalKey(Schema.Int) }) }),
      { a: undefined, b: { a: undefined } },
      { a: undefined, b: {} },
      '{"a":null,"b":{}}'
    ],
    ["a Redacted struct", Schema.Redacted(Noted), Redacted.make({ note: undefined }), Redacted.make({}), "{}"],
    ["JSON, beside a null", Schema.Json, { a: undefined, b: null }, { b: null }, '{"b":null}']
  ])("has one digest with and without undefined in %s", ([, schema, withKeys, without, json]) =>
    Effect.gen(function* () {
      const digests = yield* Effect.forEach([withKeys, without], (input) => Action.define("a", schema).digest(input))
      expect(digests).toEqual([definedDigest("a", json), definedDigest("a", json)])
    })
  )

  it.effect.each([
    ["text that would come back as a bigint", Schema.Union([Schema.BigInt, Schema.String]), "007"],
    ["text that would come back as a number", Schema.Union([Schema.Number, Schema.String]), "Infinity"],
    ["undefined that would come back as null", Schema.Struct({ a: Schema.NullishOr(Schema.Int) }), { a: undefined }],
    ["an instance of a union's second class", Schema.Union([Line, Memo]), new Memo({ note: "a" })],
    ["a Redacted value that would come back plain", Schema.Union([Schema.String, Secret]), Redacted.make("a")],
    ["plain text that would come back Redacted", Schema.Union([Secret, Schema.String]), "a"],
    [
      "a decimal that would come back as bytes",
      Schema.Union([Schema.Uint8Array, Schema.BigDecimal]),
      BigDecimal.fromBigInt(1234n)
    ],
    [
      "an array that would come back as a Set",
      Schema.Union([Schema.ReadonlySet(Schema.Int), Schema.Array(Schema.Int)]),
      [1]
    ],
    ["a Date that would come back as text", Schema.Union([Schema.String, Schema.Date]), new Date(0)],
    ["Headers under a record", Labels, new Headers({ a: "b" })],
    [
      "an instance whose getter a struct would miss",
      Labels,
      new (class {
        get userId() {
          return "u1"
        }
      })()
    ],
    [
      "a property that is not enumerable",
      Schema.Struct({ a: Secret }),
      Object.defineProperty({}, "a", { value: Redacted.make("a") })
    ],
    ["NaN", Schema.Array(Schema.Number), [1, NaN]],
    ["NaN in an Option", Schema.Option(Schema.Number), Option.some(NaN)]
  ])("refuses %s", ([, schema, input]) =>
    Effect.map(codeOf(Action.define("a", schema).digest(input)), (code) => expect(code).toBe("ambiguous_input"))
  )

  it.effect.each([
    ["the member of a union that has all its keys", WholeOrPart, refund],
    [
      "a tag that the encoded side leaves out",
      Schema.Union([untagged("Refund"), untagged("Charge")]),
      { _tag: "Charge" }
    ],
    ["a value that the encoded side replaces by a default", omitting(Schema.Boolean, false), { a: true }],
    ["a number that the encoder would round", through(Schema.Finite, Math.round), 1.9],
    ["text that the decoder would lower-case", Lower, "Bob"],
    ["a time that an HTTP date would cut", Schema.DateTimeUtcFromHttpDate, DateTime.makeUnsafe(1234)],
    ["bytes", Schema.Uint8Array, new Uint8Array([1, 2])],
    ["a decimal with a trailing zero", Schema.BigDecimal, BigDecimal.make(150n, 2)],
    ["a Redacted value", Secret, Redacted.make("a")],
    ["a key named __proto__", FreeForm, JSON.parse('{"__proto__":1}')]
  ])("gives a handler %s unchanged", ([, schema, input]) =>
    Effect.gen(function* () {
      const action = Action.define("a", schema)
      const snapshot = yield* action.snapshot(input)
      expect(Equal.equals(snapshot.input, input)).toBe(true)
      expect(yield* action.digest(yield* action.decode(snapshot.json))).toBe(snapshot.digest)
    })
  )

  it.effect.each([
    [
      "an unknown key",
      Query,
      { where: { user_id: "u1" } },
      "invalid_input",
      /^Invalid input\.where\. It has a key that the schema does not declare/
    ],
    [
      "a fraction",
      Refund.schema,
      { order: "a", cents: 1.5 },
      "invalid_input",
      /^Invalid input\.cents\. Expected an integer\.$/
    ],
    ["a missing field", Refund.schema, { cents: 1 }, "invalid_input", /^Invalid input\.order\. It is missing\.$/],
    [
      "a cut emoji",
      Schema.Array(Whole),
      [{ order: "u1\ud83d" }],
      "invalid_json_value",
      /^Invalid input\[0\]\.order\. .*half of an emoji/
    ],
    [
      "a rounded Number",
      Schema.Struct({ id: Schema.Number }),
      JSON.parse('{"id":9007199254740993}'),
      "unsafe_integer",
      /^Invalid input\.id\. .*as a string/
    ],
    [
      "a rounded Json number",
      Schema.Json,
      JSON.parse('{"user_id":-9007199254740993}'),
      "unsafe_integer",
      /^Invalid input\. .*as a string/
    ],
    [
      "a record's value",
      Schema.Struct({ labels: Labels }),
      { labels: { user_id: 1 } },
      "invalid_input",
      /^Invalid input\.labels\. Expected string\.$/
    ],
    [
      "a check that quotes the value",
      Schema.String.check(Schema.makeFilter((text) => `${text} is bad`)),
      "u1",
      "invalid_input",
      /passes the schema's check/
    ],
    [
      "zod's fraction",
      z.object({ cents: z.int() }),
      { cents: 1.5 },
      "invalid_input",
      /^Invalid input\.cents\. .*expected: int/
    ],
    [
      "a key that zod would drop",
      z.object({ where: z.object({}) }),
      { where: { user_id: "u1" } },
      "invalid_input",
      /^Invalid input\.where\. It has a key/
    ],
    [
      "text that zod would trim",
      z.object({ to: z.string().trim() }),
      { to: " u1" },
      "ambiguous_input",
      /^Invalid input\.to\./
    ],
    ["a Date under zod", z.object({ at: z.date() }), { at: new Date(0) }, "invalid_json_value", /^Invalid input\.at\./]
  ])("names the field and the cause of %s, and no value", ([, schema, input, code, message]) =>
    Effect.map(Effect.flip(Action.define("a", schema).digest(input)), (error) => {
      expect(error).toMatchObject({ code, message: expect.stringMatching(message) })
      expect(JSON.stringify(error) + error.message).not.toMatch(/user_id|u1|1\.5|9007/)
    })
  )

  it.effect("takes a Standard Schema, and reads raw arguments with its defaults and trims", () =>
    Effect.gen(function* () {
      const schema = z.object({ order: z.string().trim(), cents: z.int().default(5000) }).refine(async () => true)
      const action = Action.define("refund", schema)
      expect(yield* action.digest(refund)).toBe(yield* Refund.digest(refund))
      expect(yield* action.parse({ order: " A-1009 " })).toEqual(refund)
      expect(yield* codeOf(action.parse({ order: "A-1009", cent: 1 }))).toBe("invalid_input")
      expect(yield* Schema.decodeUnknownEffect(action.schema)(refund)).toEqual(refund)
    })
  )

  it.effect("prints no Redacted value with a snapshot", () =>
    Effect.map(
      Action.define("a", Schema.Struct({ pin: Secret })).snapshot({ pin: Redacted.make("4711") }),
      (snapshot) => {
        expect(snapshot).toMatchObject({ json: { pin: "4711" }, redacted: [["pin"]] })
        expect(JSON.stringify(snapshot) + inspect(snapshot)).not.toContain("4711")
      }
    )
  )

  it.each([
    ["send_email", "send-email"],
    ["sendEmail", "send-email"],
    ["calendar.create", "calendar-create"],
    ["getHTTPStatus2", "get-http-status2"],
    ["a--b", "a--b"]
  ])("gives %s the class %s", (name, actionClass) =>
    expect(Action.define(name, Whole).actionClass({})).toBe(actionClass)
  )

  it.effect("refuses a huge input before its schema walks it, and a bad definition when it is used", () =>
    Effect.gen(function* () {
      const Tree = Schema.Array(Schema.suspend(() => Tree))
      let bomb = []
      for (let level = 0; level < 60; level++) bomb = [bomb, bomb]
      expect(yield* codeOf(Action.define("a", Tree).digest(bomb))).toBe("json_too_large")
      expect(yield* Effect.flip(Refund.digest({}))).toMatchObject({ code: "invalid_input", field: "input" })
      expect(yield* codeOf(Action.define("a", FreeForm).digest({ cycle, a: undefined }))).toBe("json_too_deep")
      expect(yield* codeOf(Action.define("a", FreeForm).digest({ a: [undefined] }))).toBe("invalid_input")
      expect(yield* codeOf(Action.define("a", undefined).digest(1))).toBe("invalid_options")
      expect(yield* codeOf(Action.define({}, Schema.Int).digest(1))).toBe("invalid_identifier")
    })
  )

  it.effect("takes a generic recursive schema, and one that names a schema declared later", () =>
    Effect.gen(function* () {
      const tree = (leaf) => Schema.Union([leaf, Schema.Array(Schema.suspend(() => tree(leaf)))])
      const action = Action.define("a", tree(Schema.suspend(() => Later)))
      const Later = Schema.Int
      const chain = (leaf) => Schema.Union([leaf, Schema.Chunk(Schema.suspend(() => chain(leaf)))])
      expect(yield* Action.define("a", chain(Whole)).digest(Chunk.of({ order: "A-1009" }))).toBe(
        definedDigest("a", '[{"order":"A-1009"}]')
      )
      expect(yield* action.digest([1, [2]])).toBe(definedDigest("a", "[1,[2]]"))
    })
  )

  it("takes its class from the name, a label or the input", () => {
    const classOf = (actionClass) => Action.define("refund", Refund.schema, { actionClass }).actionClass(refund)
    expect([undefined, "money", ({ cents }) => `tier-${cents}`].map(classOf)).toEqual(["refund", "money", "tier-5000"])
  })
})

it("Digest and Role check values", () => {
  for (const is of [Digest.is, Schema.is(Digest.schema)])
    expect([digest(1), `${digest(1)}\n`, 1].map((x) => is(x))).toEqual([true, false, false])
  for (const is of [Role.is, Schema.is(Role.schema)])
    expect(["role:a.b/c@1.0.0", "role:a/c"].map((x) => is(x))).toEqual([true, false])
  expect(["role:a.b/c@1.0.0", "role:a.b/c"].map(Role.withoutVersion)).toEqual(["role:a.b/c", "role:a.b/c"])
})
