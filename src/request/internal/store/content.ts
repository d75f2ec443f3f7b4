/** What is sealed beside an event. `erase` deletes it, and leaves the event. */
import * as Schema from "effect/Schema"
import { Person } from "../people.ts"

const { optional } = Schema

/** Small, and read for a page of requests. */
export const Note = Schema.Struct({
  /** The requester, reviewer or operator. */
  by: optional(Person),
  onBehalfOf: optional(Person),
  description: optional(Schema.String),
  /** JSON. */
  context: optional(Schema.String),
  /** The signed text of a vote with a name or a reason. */
  vote: optional(Schema.String)
})
export type Note = typeof Note.Type

export const Paths = Schema.Array(Schema.Array(Schema.Union([Schema.String, Schema.Number])))

/** An input or a result, which may be large. */
export const Payload = Schema.Struct({
  /** Canonical JSON. */
  text: Schema.String,
  /** Where the value was `Redacted`. */
  redacted: Paths
})
export type Payload = typeof Payload.Type

export interface Content {
  readonly note?: Note | undefined
  readonly payload?: Payload | undefined
}
