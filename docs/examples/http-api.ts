// Two HttpApi servers on loopback: an executor that holds the public key, and a review service with the private one.
import { NodeHttpServer } from "@effect/platform-node"
import { Console, Context, Effect, Layer, Redacted, Schema } from "effect"
import {
  Action,
  ApprovalKey,
  ApprovalLedger,
  ApprovalRequest,
  ApprovalSigner,
  KeyProvider,
  Principal,
  QuorumEvaluator,
  Vote
} from "effect-approvals"
import { SqliteDatabase } from "effect-approvals/sqlite"
import { FetchHttpClient, HttpClient, HttpClientRequest, HttpRouter, HttpServer } from "effect/http"
import {
  HttpApi,
  HttpApiBuilder,
  HttpApiClient,
  HttpApiEndpoint,
  HttpApiGroup,
  HttpApiMiddleware,
  HttpApiSchema,
  HttpApiSecurity
} from "effect/http-api"
import assert from "node:assert/strict"
import { generateKeyPairSync, randomBytes } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { createServer } from "node:http"
import { tmpdir } from "node:os"
import { join } from "node:path"

// ---- What both services share

const RefundInput = Schema.Struct({ order: Schema.String, cents: Schema.Int })
const Refund = Action.define("refund", RefundInput)
const roles = { finance: "role:org.example/finance", support: "role:org.example/support" }
const pseudonymSecret = randomBytes(32)

const STATUSES = [400, 401, 403, 404, 409, 503] as const
type Status = (typeof STATUSES)[number]
const error = STATUSES.map((status) =>
  Schema.Struct({ status: Schema.Literal(status), code: Schema.String }).pipe(HttpApiSchema.status(status))
)

type Failure = ApprovalLedger.OpenError | ApprovalLedger.SubmitError | ApprovalLedger.ExecuteError | Vote.VoteError

const statusByTag: Record<Failure["_tag"], Status> = {
  ApprovalMalformed: 400,
  ApprovalInvalidArgument: 400,
  ApprovalUnknownKey: 403,
  ApprovalInvalidSignature: 403,
  ApprovalKeyRoleNotAllowed: 403,
  ApprovalIneligibleVote: 403,
  ApprovalUnknownRequest: 404,
  ApprovalActionMismatch: 409,
  ApprovalPolicyChanged: 409,
  ApprovalRequestKeyConflict: 409,
  ApprovalRequestPruned: 409,
  ApprovalTooLate: 409,
  ApprovalWrongState: 409,
  ApprovalInvalidConfiguration: 503,
  ApprovalKeyProviderUnavailable: 503,
  ApprovalStoreUnavailable: 503
}

const toHttp = <A, R>(effect: Effect.Effect<A, Failure, R>) =>
  Effect.mapError(effect, ({ _tag, code }) => ({ status: statusByTag[_tag], code }))

// Votes and session tokens travel in bodies and headers, never in URLs, so the request log holds no credential.
const listen = Effect.fnUntraced(function* <A, E, R>(routes: Layer.Layer<A, E, R>) {
  const Node = NodeHttpServer.layer(createServer, { host: "127.0.0.1", port: 0 })
  const services = yield* Layer.build(Layer.provideMerge(HttpRouter.serve(routes, { disableListenLog: true }), Node))
  return HttpServer.formatAddress(Context.get(services, HttpServer.HttpServer).address)
})

// ---- The executor. AUTHENTICATE ITS CALLERS: the inbox shows payloads. Votes prove themselves.

const Proposed = Schema.Struct({ request: ApprovalRequest.schema, input: RefundInput })
const State = Schema.Struct({ state: ApprovalLedger.State })

const ExecutorApi = HttpApi.make("executor").add(
  HttpApiGroup.make("refunds", { topLevel: true }).add(
    HttpApiEndpoint.post("propose", "/refunds", { payload: RefundInput, success: ApprovalRequest.schema, error }),
    HttpApiEndpoint.get("inbox", "/inbox", { success: Schema.Array(Proposed), error }),
    // As text, so that the ledger's strict parser sees what was sent and no Schema error can echo it.
    HttpApiEndpoint.post("vote", "/votes", { payload: Schema.Struct({ vote: Schema.String }), success: State, error }),
    HttpApiEndpoint.post("execute", "/executions", { payload: Proposed, success: Schema.String, error })
  )
)

// The ledger stores no payload. A real application keeps these in its own database.
const inputs = new Map<string, typeof RefundInput.Type>()
let paid = 0

const ExecutorHandlers = HttpApiBuilder.group(ExecutorApi, "refunds", (handlers) =>
  handlers.handleAll({
    propose: Effect.fnUntraced(function* ({ payload }) {
      const requester = yield* Principal.pseudonym(pseudonymSecret, "support-agent")
      const options = { requester, expiresIn: "3 days", key: `refund/${payload.order}` } as const
      const request = yield* ApprovalLedger.open(Refund, payload, options)
      inputs.set(request.id, payload)
      return request
    }, toHttp),
    inbox: Effect.fnUntraced(function* () {
      const { items } = yield* ApprovalLedger.list({ state: "pending" })
      return items.flatMap(({ request }) => {
        const input = inputs.get(request.id)
        return input === undefined ? [] : [{ request, input }]
      })
    }, toHttp),
    vote: ({ payload }) => toHttp(ApprovalLedger.submit(payload.vote)),
    execute: ({ payload: { input, request } }) =>
      toHttp(
        ApprovalLedger.execute(Refund, input, request.id, ({ cents }) =>
          Effect.sync(() => `refunded ${(paid += cents)}`)
        )
      )
  })
)

// ---- The review service

class Reviewer extends Context.Service<Reviewer, { readonly userId: string; readonly role: string }>()("Reviewer") {}

class Authentication extends HttpApiMiddleware.Service<Authentication, { provides: Reviewer }>()("Authentication", {
  security: { bearer: HttpApiSecurity.bearer },
  error
}) {}

const financeSession = randomBytes(16).toString("hex")
const supportSession = randomBytes(16).toString("hex")
const sessions = new Map([
  [financeSession, { userId: "user-1", role: roles.finance }],
  [supportSession, { userId: "user-2", role: roles.support }]
])

// AUTHENTICATE THE REVIEWER HERE, with your identity provider. The signer vouches for whoever this names,
// so the user id and the role must never come from the request's body.
const Sessions = Layer.succeed(Authentication, {
  bearer: (next, { credential }) => {
    const reviewer = sessions.get(Redacted.value(credential))
    if (reviewer === undefined) return Effect.fail({ status: 401, code: "unauthenticated" } as const)
    return Effect.provideService(next, Reviewer, reviewer)
  }
})

const ReviewApi = HttpApi.make("review").add(
  HttpApiGroup.make("reviews", { topLevel: true })
    .add(HttpApiEndpoint.post("approve", "/approvals", { payload: Proposed, success: Schema.String, error }))
    .middleware(Authentication)
)

const ReviewHandlers = HttpApiBuilder.group(ReviewApi, "reviews", (handlers) =>
  handlers.handleAll({
    approve: Effect.fnUntraced(function* ({ payload: { input, request } }) {
      const { role, userId } = yield* Reviewer
      const reviewer = yield* Principal.pseudonym(pseudonymSecret, userId)
      return Vote.serialize(yield* Vote.approve(Refund, input, request, { reviewer, reviewerRole: role }))
    }, toHttp)
  })
)

// ---- Start both, and play the agent and the reviewers

const folder = mkdtempSync(join(tmpdir(), "approvals-"))

const program = Effect.gen(function* () {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519")
  const Ledger = Layer.provide(ApprovalLedger.layer(), [
    KeyProvider.layerKey(yield* ApprovalKey.ed25519(publicKey)),
    QuorumEvaluator.layer([{ actionClass: "refund", requiredCount: 2, allowedReviewerRoles: Object.values(roles) }]),
    SqliteDatabase.layer({ path: join(folder, "approvals.db") })
  ])
  const Signer = Layer.provide(ApprovalSigner.layer(), KeyProvider.layerKey(yield* ApprovalKey.ed25519(privateKey)))

  const executorUrl = yield* listen(
    HttpApiBuilder.layer(ExecutorApi).pipe(Layer.provide(ExecutorHandlers), HttpRouter.provideRequest(Ledger))
  )
  const reviewUrl = yield* listen(
    HttpApiBuilder.layer(ReviewApi).pipe(
      Layer.provide(Layer.provide(ReviewHandlers, Sessions)),
      HttpRouter.provideRequest(Signer)
    )
  )

  const executor = yield* HttpApiClient.make(ExecutorApi, { baseUrl: executorUrl })
  const approve = Effect.fnUntraced(function* (session: string, payload: typeof Proposed.Type) {
    const transformClient = HttpClient.mapRequest(HttpClientRequest.bearerToken(session))
    const review = yield* HttpApiClient.make(ReviewApi, { baseUrl: reviewUrl, transformClient })
    const vote = yield* review.approve({ payload })
    return (yield* executor.vote({ payload: { vote } })).state
  })

  const expect = <E extends object, R>(label: string, expected: string, call: Effect.Effect<string, E, R>) =>
    call.pipe(
      Effect.catch((failure) =>
        "status" in failure && "code" in failure
          ? Effect.succeed(`${failure.status} ${failure.code}`)
          : Effect.fail(failure)
      ),
      Effect.tap((outcome) => Console.log(`${label}: ${outcome}`)),
      Effect.map((outcome) => assert.equal(outcome, expected))
    )

  yield* executor.propose({ payload: { order: "A-1009", cents: 5000 } })
  const [payload] = yield* executor.inbox()
  assert(payload !== undefined)
  const edited = { ...payload, input: { ...payload.input, cents: 500_000 } }

  yield* expect("A stranger approves", "401 unauthenticated", approve("no-session", payload))
  yield* expect("Finance approves", "pending", approve(financeSession, payload))
  yield* expect("Execute too early", "409 wrong_state", executor.execute({ payload }))
  yield* expect("Support approves", "approved", approve(supportSession, payload))
  yield* expect("Execute an edited refund", "409 action_mismatch", executor.execute({ payload: edited }))
  yield* expect("Execute", "refunded 5000", executor.execute({ payload }))
  yield* expect("Execute again", "409 wrong_state", executor.execute({ payload }))
  assert.deepEqual(yield* executor.inbox(), [])
})

await Effect.runPromise(program.pipe(Effect.scoped, Effect.provide(FetchHttpClient.layer))).finally(() =>
  rmSync(folder, { recursive: true })
)
