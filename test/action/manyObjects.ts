import { Effect, Schema } from "effect"
import { Action } from "effect-approvals"
import { codeOf } from "../support/fixtures.ts"

const input = JSON.parse(`[${"{},".repeat(Math.floor((17 * 1024 * 1024) / 3))}{}]`)
const digests = [Schema.Json, Schema.Array(Schema.Struct({}))].map((schema) => Action.define("a", schema).digest(input))
console.log(JSON.stringify(await Effect.runPromise(Effect.forEach([...digests, Action.digest(input)], codeOf))))
