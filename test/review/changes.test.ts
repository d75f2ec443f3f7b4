import { describe, expect, it } from "@effect/vitest"
import { Effect, Redacted, Schema } from "effect"
import { Action, ApprovalLedger, Review } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { z } from "zod"
import { agent, leader, policies } from "../support/workflow.ts"

const Secret = Schema.Redacted(Schema.String)

const editing = (schema, editable, input, changes) => {
  const action = Action.define("large", schema, { editable })
  return ApprovalLedger.open(action, input, { requester: agent, expiresIn: "1 day" }).pipe(
    Effect.flatMap(({ id }) => Review.edit(id, leader, changes)),
    Effect.match({
      onSuccess: ({ replaces }) => (replaces ? "replaced" : "approved"),
      onFailure: ({ code, path, reason }) => reason?._tag ?? `${code} ${path}`
    }),
    Effect.provide(TestApprovals.layer({ policies, actions: [action] })),
    Effect.runPromise
  )
}

describe("an edit", () => {
  it("answers a right and a wrong guess of a hidden value alike", async () => {
    const guess = (changes) =>
      editing(
        Schema.Struct({ note: Schema.String, pin: Secret }),
        ["note", "pin"],
        { note: "a", pin: Redacted.make("42") },
        changes
      )
    expect(await Promise.all([{ pin: "42" }, { pin: "43" }, { note: "a" }].map(guess))).toEqual([
      "replaced",
      "replaced",
      "approved"
    ])
  })

  it("cannot turn a hidden value into a plain one", async () => {
    const schema = Schema.Union([
      Schema.Struct({ kind: Schema.Literal("secret"), value: Secret }),
      Schema.Struct({ kind: Schema.Literal("plain"), value: Schema.String })
    ])
    const tried = (changes) =>
      editing(schema, ["kind", "value"], { kind: "secret", value: Redacted.make("a") }, changes)
    expect([await tried({ kind: "plain" }), await tried({ kind: "plain", value: "b" })]).toEqual([
      "NotEditable",
      "replaced"
    ])
  })

  it("approves no value that the schema fills in or adjusts", async () => {
    const schema = z.object({ limit: z.number().default(1_000_000), note: z.string().trim() })
    const tried = (changes) => editing(schema, ["limit", "note"], { limit: 5, note: "a" }, changes)
    expect([await tried({ limit: undefined }), await tried({ note: "b " })]).toEqual([
      "ambiguous_input limit",
      "ambiguous_input note"
    ])
  })
})

it.effect("a snapshot finds a hidden value in an error's cause, and none in a record that only looks like one", () =>
  Effect.gen(function* () {
    class Failed extends Schema.TaggedError()("Failed", { cause: Secret }) {}
    const { redacted } = yield* Action.define("a", Failed).snapshot(new Failed({ cause: Redacted.make("a") }))
    const lookalike = { "~effect/Redacted": "a" }
    expect([
      redacted,
      yield* Action.define("a", Schema.Record(Schema.String, Schema.String)).decode(lookalike)
    ]).toEqual([[["cause"]], lookalike])
  })
)
