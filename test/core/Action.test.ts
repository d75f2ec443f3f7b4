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

  it.effect("hashes the name and the encoded input, without extra properties", () =>
    Effect.gen(function* () {
      const expected = definedDigest("refund", '{"cents":5000,"order":"A-1009"}')
      expect(yield* Refund.digest({ ...refund, extra: 1 })).toBe(expected)
      expect(yield* Refund.snapshot({ ...refund, extra: 1 })).toEqual({ digest: expected, input: refund })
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
  class Row extends Schema.Class<Row>("Row")(Refund.schema.fields) {}
  const untagged = (tag) => Schema.Struct({ _tag: Schema.tagDefaultOmit(tag) })
  const Whole = Schema.Struct({ order: Schema.String })
  const WholeOrPart = Schema.Union([Whole, Refund.schema])
  const appending = { decode: SchemaGetter.transform((text) => `${text}!`), encode: SchemaGetter.passthrough() }
  const omitting = (schema, fallback) =>
    Schema.Struct({
      a: schema.pipe(Schema.withDecodingDefaultKey(Effect.succeed(fallback), { encodingStrategy: "omit" }))
    })
  const neverWritten = Schema.optionalKey(Schema.Boolean).pipe(
    Schema.encodeTo(Schema.optionalKey(Schema.Never), {
      decode: SchemaGetter.passthrough(),
      encode: SchemaGetter.omit()
    })
  )
  const through = (schema, encode) =>
    schema.pipe(Schema.decode({ decode: SchemaGetter.passthrough(), encode: SchemaGetter.transform(encode) }))
  const mapped = (schema, decode) =>
    Whole.pipe(
      Schema.decodeTo(schema, {
        decode: SchemaGetter.transform(decode),
        encode: SchemaGetter.transform(({ order }) => ({ order }))
      })
    )
  const Steps = Schema.TaggedUnion({ Preview: Whole.fields, Delete: Whole.fields })
  const Lower = Schema.String.pipe(Schema.decode(SchemaTransformation.toLowerCase()))
  const Labels = Schema.Record(Schema.String, Schema.String)
  const Payee = Schema.TaggedUnion({ Card: { last4: Schema.String }, Bank: { iban: Schema.String, labels: Labels } })
  const Renamed = Schema.Struct({ at: Schema.Date, to: Whole }).pipe(
    Schema.encodeKeys({ at: "paid_at", to: "paid_to" })
  )
  const FreeForm = Schema.Record(Schema.String, Schema.Unknown)
  const Nested = Schema.suspend(() => Schema.Struct({ list: Schema.Array(Schema.Option(WholeOrPart)) }))

  it.effect.each([
    ["text that would come back as a bigint", Schema.Union([Schema.BigInt, Schema.String]), "007"],
    ["text that would come back as a number", Schema.Union([Schema.Number, Schema.String]), "Infinity"],
    ["undefined that would come back as null", Schema.Struct({ a: Schema.NullishOr(Schema.Int) }), { a: undefined }],
    [
      "an optional undefined beside a required one",
      Schema.Struct({ ...Noted.fields, a: Schema.UndefinedOr(Schema.Int) }),
      { a: undefined, note: undefined }
    ],
    ["an instance of a union's second class", Schema.Union([Line, Memo]), new Memo({ note: "a" })],
    ["a tag that is left out of the JSON", Schema.Union([untagged("Refund"), untagged("Charge")]), { _tag: "Charge" }],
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
    [
      "a key that only a union's record would keep",
      Schema.Struct({ p: Schema.Union([Whole, Schema.Record(Schema.String, Schema.String)]) }),
      { p: { order: "a", b: "b" }, extra: 1 }
    ],
    ["a boolean that a default would replace", omitting(Schema.Boolean, false), { a: true }],
    ["such a number", omitting(Schema.Int, 0), { a: 1 }],
    ["such text", omitting(Schema.String, "hard"), { a: "soft" }],
    ["such an array", omitting(Schema.Array(Schema.String), []), { a: ["keep"] }],
    ["such an item", omitting(Schema.Array(Schema.String), ["all"]), { a: ["one"] }],
    ["such a record", omitting(Labels, {}), { a: { dryRun: "yes" } }],
    ["such a Date", omitting(Schema.Date, new Date(0)), { a: new Date(1) }],
    ["such a DateTime", omitting(Schema.DateTimeUtc, DateTime.makeUnsafe(0)), { a: DateTime.makeUnsafe(1) }],
    ["such bytes", omitting(Schema.Uint8Array, new Uint8Array([0])), { a: new Uint8Array([1]) }],
    ["a declared key that is never written", Schema.Struct({ dryRun: neverWritten }), { dryRun: true }],
    ["a boolean that is always written as false", through(Schema.Boolean, () => false), true],
    [
      "parts that would split elsewhere",
      Schema.TemplateLiteralParser([Schema.String, "/", Schema.String]),
      ["a", "/", "b/c"]
    ],
    [
      "an optional key that a mapping forgets",
      mapped(Schema.Struct({ ...Whole.fields, dryRun: Schema.optional(Schema.Boolean) }), (json) => json),
      { order: "a", dryRun: true }
    ],
    ["a number that a mapping forgets", mapped(Refund.schema, (json) => ({ ...json, cents: 1 })), refund],
    ["such a number in a class", mapped(Row, (json) => ({ ...json, cents: 1 })), new Row(refund)],
    ["a choice that a mapping changes", through(Schema.Literals(["soft", "hard"]), () => "hard"), "soft"],
    [
      "a tag that a mapping changes",
      through(Steps, (step) => ({ ...step, _tag: "Delete" })),
      { _tag: "Preview", order: "a" }
    ],
    ["an enum that a mapping changes", through(Schema.Enum({ Soft: 0, Hard: 1 }), () => 1), 0],
    ["free-form data that a default would replace", omitting(Schema.Unknown, {}), { a: { dryRun: true } }],
    ["such text with an encoding of its own", omitting(Schema.Array(Lower), ["all"]), { a: ["one"] }],
    ["such text directly under the key", omitting(Lower, "all"), { a: "one" }],
    ["such text under a union", omitting(Schema.NullOr(Schema.Array(Lower)), ["all"]), { a: ["one"] }],
    ["Headers under a record", Labels, new Headers({ a: "b" })],
    [
      "a key that a member with the same tag would keep",
      Schema.Union([Schema.TaggedStruct("A", Whole.fields), Schema.TaggedStruct("A", Refund.schema.fields)]),
      { _tag: "A", ...refund, extra: 1 }
    ],
    ["NaN", Schema.Array(Schema.Number), [1, NaN]],
    ["a key that the wrong member of a union would drop", WholeOrPart, { ...refund, extra: 1 }],
    ["such a key further down", Nested, { list: [Option.some({ ...refund, extra: 1 })] }],
    ["a Date that moves at every encoding", through(Schema.Date, (date) => new Date(+date + 1)), new Date(0)],
    ["a value that changes at every decoding", Schema.String.pipe(Schema.decodeTo(Schema.String, appending)), "a"]
  ])("refuses %s", ([, schema, input]) =>
    Effect.map(codeOf(Action.define("a", schema).digest(input)), (code) => expect(code).toBe("ambiguous_input"))
  )

  it.effect.each([
    ["the member of a union that has all its keys", WholeOrPart, refund, refund],
    ["a nullable struct without its extra key", Schema.NullOr(Whole), refund, { order: refund.order }],
    [
      "a row without its own key that a union elsewhere has",
      Schema.Struct({ to: WholeOrPart }),
      { cents: 1, to: { order: "a" } },
      { to: { order: "a" } }
    ],
    [
      "a tagged member without another's keys",
      Payee,
      { _tag: "Card", last4: "1", iban: null },
      { _tag: "Card", last4: "1" }
    ],
    ["the default that it was given", omitting(Schema.Date, new Date(0)), { a: new Date(0) }, { a: new Date(0) }],
    ["renamed keys", Renamed, { at: new Date(1), to: refund }, { at: new Date(1), to: { order: refund.order } }],
    [
      "free-form data without undefined",
      FreeForm,
      { a: [{ b: undefined, c: null }], d: undefined },
      { a: [{ c: null }] }
    ],
    [
      "a rounded number",
      Schema.Struct({ a: Schema.Array(through(Schema.Finite, Math.round)) }),
      { a: [1.9] },
      { a: [2] }
    ],
    ["a rounded bigint", through(Schema.BigInt, (wei) => wei - (wei % 10n)), 19n, 10n],
    ["a list without repeats", through(Schema.Array(Schema.Int), (items) => [...new Set(items)]), [1, 1], [1]],
    ["a time in whole seconds", Schema.DateTimeUtcFromHttpDate, DateTime.makeUnsafe(1234), DateTime.makeUnsafe(1000)],
    ["JSON without undefined, beside a null", Schema.Json, { a: undefined, b: null }, { b: null }],
    [
      "adjusted text under a renamed key, though it spells another field's tag",
      Schema.Struct({ currency: Schema.Literals(["USD", "EUR"]), label: Lower }).pipe(
        Schema.encodeKeys({ label: "l" })
      ),
      { currency: "USD", label: "USD" },
      { currency: "USD", label: "usd" }
    ],
    [
      "an optional row without its extra key, beside a record",
      Schema.Struct({ to: Schema.OptionFromNullOr(Whole), labels: Labels }),
      { to: Option.some(refund), labels: {} },
      { to: Option.some({ order: refund.order }), labels: {} }
    ],
    [
      "each row of a tuple by its own schema",
      Schema.Tuple([Whole, Refund.schema]),
      [refund, refund],
      [{ order: refund.order }, refund]
    ],
    ["bytes for a Buffer", Schema.Uint8Array, Buffer.from([1, 2]), new Uint8Array([1, 2])],
    ["a struct for an instance", Noted, new Line({ note: "a" }), { note: "a" }],
    ["bytes", Schema.Uint8Array, new Uint8Array([1, 2]), new Uint8Array([1, 2])],
    ["a DateTime", Schema.DateTimeUtc, DateTime.makeUnsafe(0), DateTime.makeUnsafe(0)],
    ["a Redacted struct", Schema.Redacted(Noted), Redacted.make({ note: undefined }), Redacted.make({})],
    ["lower-cased text", Lower, "Bob", "bob"]
  ])("gives a handler %s, whose digest is the input's", ([, schema, input, copy]) =>
    Effect.gen(function* () {
      const action = Action.define("a", schema)
      const snapshot = yield* action.snapshot(input)
      expect(Equal.equals(snapshot.input, copy)).toBe(true)
      expect(yield* action.digest(snapshot.input)).toBe(snapshot.digest)
    })
  )

  it.effect("refuses a huge input before its schema walks it, and a bad definition when it is used", () =>
    Effect.gen(function* () {
      const Tree = Schema.Array(Schema.suspend(() => Tree))
      let bomb = []
      for (let level = 0; level < 60; level++) bomb = [bomb, bomb]
      expect(yield* codeOf(Action.define("a", Tree).digest(bomb))).toBe("json_too_large")
      expect(yield* Effect.flip(Refund.digest({}))).toMatchObject({ code: "invalid_input", field: "input" })
      expect(yield* Refund.digest({ ...refund, cycle })).toBe(yield* Refund.digest(refund))
      expect(yield* codeOf(Action.define("a", FreeForm).digest({ cycle, a: undefined }))).toBe("invalid_input")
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
      expect(yield* Action.define("a", chain(Whole)).digest(Chunk.of(refund))).toBe(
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
