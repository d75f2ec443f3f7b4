/** The JSON API's documents, and their OpenAPI description. */
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { Status } from "../../request/internal/Status.ts"
import { pageSchema } from "../../request/internal/pages.ts"
import { request } from "../../request/internal/requestFormat.ts"
import { Item, View } from "../../review/Review.ts"
import { Problem } from "./problems.ts"

const ShownRequest = request.without("actionDigest", "salt")
const ShownStatus = Schema.Struct({ ...Status.fields, request: ShownRequest })

const reason = Schema.optional(Schema.NullOr(Schema.String))
export const DecisionBody = Schema.Struct({ reason })
export const EditBody = Schema.Struct({ reason, changes: Schema.Record(Schema.String, Schema.Unknown) })

const schemas = {
  Page: pageSchema(Schema.Struct({ ...Item.fields, request: ShownRequest })),
  Request: Schema.Struct({ ...View.fields, status: ShownStatus }),
  Status: ShownStatus,
  Decision: DecisionBody,
  Edit: EditBody,
  Problem
}

const content = (name: keyof typeof schemas) => ({
  "application/json": { schema: { $ref: `#/components/schemas/${name}` } }
})

const operation = (operationId: string, summary: string, answer: keyof typeof schemas) => ({
  operationId,
  summary,
  responses: {
    200: { description: "Success", content: content(answer) },
    default: { description: "A failure, with its code", content: content("Problem") }
  }
})

const inQuery = (name: string, schema: object) => ({ name, in: "query", schema })
const parameters = [{ name: "id", in: "path", required: true, schema: { type: "string" } }]

const decision = (name: string, summary: string, body: "Decision" | "Edit") => ({
  parameters,
  post: { ...operation(name, summary, "Status"), requestBody: { required: body === "Edit", content: content(body) } }
})

export const openApi = (base: string): object => ({
  openapi: "3.1.0",
  info: { title: "Approvals", version: "1" },
  servers: [{ url: base || "/" }],
  paths: {
    "/api/requests": {
      get: {
        ...operation("list", "What the reviewer can decide now, or with view=recent, all that they may see", "Page"),
        parameters: [
          inQuery("view", { enum: ["inbox", "recent"] }),
          inQuery("cursor", { type: "string" }),
          inQuery("limit", { type: "integer", minimum: 1, maximum: 1000 })
        ]
      }
    },
    "/api/requests/{id}": { parameters, get: operation("get", "One request", "Request") },
    "/api/requests/{id}/approve": decision("approve", "Approves", "Decision"),
    "/api/requests/{id}/deny": decision("deny", "Denies", "Decision"),
    "/api/requests/{id}/edit": decision("edit", "Replaces the request with an edited one, and approves that", "Edit")
  },
  components: {
    schemas: Object.fromEntries(
      Struct.keys(schemas).map((name) => [name, Schema.toJsonSchemaDocument(schemas[name]).schema])
    )
  }
})
