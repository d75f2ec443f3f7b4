// The review page and its JSON API on Effect's own HTTP server.
import { NodeHttpServer } from "@effect/platform-node"
import { Effect, Layer } from "effect"
import { ReviewServer } from "effect-approvals/http"
import { HttpRouter } from "effect/http"
import assert from "node:assert/strict"
import { randomUUID } from "node:crypto"
import { createServer } from "node:http"
import { refund, Shop } from "./shared/effectShop.ts"

const session = randomUUID()
const sessions = new Map<unknown, { id: string; roles: Array<string> }>([
  [session, { id: "finance-1", roles: ["role:org.example/finance"] }]
])

const server = createServer()
const App = HttpRouter.serve(ReviewServer.layer({ authenticate: ({ cookies }) => sessions.get(cookies.session) }), {
  disableLogger: true,
  disableListenLog: true
}).pipe(Layer.provide(NodeHttpServer.layer(() => server, { host: "127.0.0.1", port: 0 })), Layer.provideMerge(Shop))

const visit = async (label: string, method: string, path: string, cookie = `session=${session}`) => {
  const address = server.address()
  assert.ok(typeof address === "object")
  const { status } = await fetch(`http://127.0.0.1:${address?.port}/approvals${path}`, { method, headers: { cookie } })
  console.log(`${label}: ${status}`)
  return status
}

const program = Effect.gen(function* () {
  const answer = yield* refund.call({ order: "A-1009", cents: 5000 })
  assert.ok(answer.status === "pending")
  const statuses = yield* Effect.promise(async () => [
    await visit("A stranger opens the inbox", "GET", "/", ""),
    await visit("Finance opens the inbox", "GET", "/"),
    await visit("Finance opens the request", "GET", `/requests/${answer.requestId}`),
    await visit("Finance approves through the API", "POST", `/api/requests/${answer.requestId}/approve`)
  ])
  assert.deepEqual(statuses, [401, 200, 200, 200])
})

await Effect.runPromise(Effect.provide(program, App))
