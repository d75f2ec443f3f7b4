import { expect, it } from "@effect/vitest"
import { Cause, Effect, Exit, Layer, Schema } from "effect"
import {
  Action,
  ApprovalKey,
  ApprovalLedger,
  ApprovalSigner,
  ApprovalToken,
  ApprovalVerifier,
  CapabilityGrant,
  ConsentIssuer,
  ConsentPolicy,
  ConsentReceipt,
  KeyProvider,
  NonceStore,
  Principal,
  Vote
} from "effect-approvals"
import { ApprovalTool } from "effect-approvals/ai"
import { TestApprovals } from "effect-approvals/testing"
import { dirname, join } from "node:path"
import { inspect } from "node:util"
import { onEachEngine, rawSql, storedText, tempFolder } from "../support/engines.ts"
import {
  authorize,
  call,
  collect,
  databaseAt,
  expected,
  finance,
  Refund,
  refundPolicy,
  support
} from "../support/fixtures.ts"
import { freePort } from "../support/postgresServer.ts"
import { observe } from "./observe.ts"

const MARK = "zq7marker"
const key = Buffer.from(`${MARK}-key`.padEnd(32, "k"))
const payload = { order: `${MARK}-payload`, cents: 5000 }

const printings = (value) => [
  inspect(value, { depth: 12 }),
  inspect(value, { depth: 12, showHidden: true, customInspect: false }),
  JSON.stringify(value, (_, item) => (typeof item === "bigint" ? 0 : item)),
  String(value)
]

onEachEngine("markers", (newPlace) => {
  it.effect("in keys, payloads, paths, URLs and driver errors reach no failure, log, span, metric or database", () =>
    Effect.gen(function* () {
      const fresh = newPlace()
      const place = fresh.url === undefined ? { path: join(dirname(fresh.path), `${MARK}.db`) } : fresh
      const [printed, codes, secrets] = [[], [], [MARK, key.toString("hex"), key.toString("base64")]]
      const show = (value) =>
        Effect.andThen(
          Effect.log(value),
          Effect.sync(() => printed.push(...printings(value)) && value)
        )
      const failing = Effect.fnUntraced(function* (effect) {
        const exit = yield* Effect.exit(Effect.scoped(effect))
        if (Exit.isSuccess(exit)) return expect.fail(`Attempt ${codes.length} should have failed.`)
        codes.push(Cause.squash(exit.cause).code)
        printed.push(Cause.pretty(exit.cause))
        yield* show(Cause.squash(exit.cause))
        yield* show(exit)
      })
      const credential = Effect.fnUntraced(function* (issue, serialize) {
        const value = yield* Effect.flatMap(issue, show)
        const { nonce = MARK, signature } = JSON.parse(serialize(value))
        secrets.push(nonce, signature.slice(-64))
        return serialize(value)
      })

      const work = Effect.gen(function* () {
        yield* show(yield* ApprovalKey.hmac(key))
        yield* failing(ApprovalKey.hmac(key.subarray(0, 31)))
        yield* failing(ApprovalKey.ed25519(`-----BEGIN PRIVATE KEY-----\n${MARK}`))
        yield* failing(
          Effect.provide(
            authorize(finance),
            TestApprovals.layer({ keys: KeyProvider.layer(() => Effect.die(new Error(MARK))) })
          )
        )
        const nonceStore = Layer.succeed(NonceStore.NonceStore, { claim: () => Effect.fail(new Error(MARK)) })
        yield* failing(Effect.provide(authorize(finance), TestApprovals.layer({ nonceStore })))
        yield* failing(Layer.build(databaseAt({ path: join(tempFolder(), MARK, "db") })))
        yield* failing(
          Layer.build(
            databaseAt({ url: `postgres://${MARK}:${MARK}@127.0.0.1:${yield* Effect.promise(freePort)}/${MARK}` })
          )
        )
        yield* failing(Layer.build(databaseAt({ url: `${MARK}://` })))
        yield* failing(Action.digest({ [MARK]: new Date() }))
        yield* failing(Action.define("a", Schema.Record(Schema.String, Schema.Int)).digest({ [MARK]: MARK }))
        yield* failing(CapabilityGrant.make({ capabilityId: MARK }))

        const issue = ApprovalSigner.issue({
          ...expected,
          actionDigest: yield* Refund.digest(payload),
          expiresIn: "1 minute"
        })
        const token = yield* credential(issue, ApprovalToken.serialize)
        const guarded = ApprovalVerifier.guard(Refund, { reviewerRole: finance }, Effect.fail)
        yield* Effect.flip(guarded(payload, token))
        for (const bad of [
          token,
          `${token}${MARK}`,
          { ...JSON.parse(token), [MARK]: 1 },
          token.replace("default", MARK)
        ])
          yield* failing(guarded(payload, bad))
        yield* show(yield* collect("slot", [yield* Effect.flatMap(authorize(finance), show)]))

        const receipt = yield* credential(
          ConsentIssuer.issue({ ...call, arguments: payload, receiptId: MARK }),
          ConsentReceipt.serialize
        )
        yield* failing(ConsentPolicy.authorize({ tool: MARK, arguments: payload, receipt }))
        yield* failing(ConsentPolicy.authorize({ ...call, receipt: receipt.replace('"desk"', `"${MARK}"`) }))
        yield* show(yield* ConsentPolicy.authorize({ ...call, arguments: payload, receipt }))

        const proposal = {
          requester: yield* Principal.pseudonym(key, `${MARK}-agent`),
          expiresIn: "1 day",
          key: `${MARK}-key`
        }
        const request = yield* ApprovalLedger.open(Refund, payload, proposal)
        for (const reviewerRole of [finance, support]) {
          const voter = { reviewer: yield* Principal.pseudonym(key, MARK + reviewerRole), reviewerRole }
          const vote = yield* Effect.flatMap(Vote.approve(Refund, payload, request, voter), show)
          const status = yield* Effect.flatMap(ApprovalLedger.submit(vote), show)
          expect(printings([vote, status]).join()).not.toContain(JSON.parse(Vote.serialize(vote)).signature)
        }
        const tool = ApprovalTool.make(
          Refund,
          { request: () => proposal, onRequest: () => Effect.void },
          Effect.succeed
        )
        yield* show(yield* tool.handle({ ...payload, cents: 1 }))
        yield* tool.handle(payload)
        yield* show(yield* ApprovalLedger.history(request.id))
        printed.push(...(yield* storedText(place)))

        // The driver's error for a failed constraint quotes its name.
        yield* rawSql(place, `CREATE UNIQUE INDEX ${MARK} ON approval_ledger ((events * 0))`)
        yield* failing(ApprovalLedger.open(Refund, payload, { ...proposal, key: "another" }))
      })

      const consent = { client: call.client, resource: call.resource, scope: call.scope, audit: show }
      const Services = TestApprovals.layer({
        consent,
        policies: [refundPolicy],
        keys: KeyProvider.layerKey(key),
        database: databaseAt(place),
        nonceStore: NonceStore.layerDatabase
      })
      const { logs, metrics, spans } = yield* observe(Effect.provide(work, Services))
      const everything = [...printed, ...logs, ...[metrics, ...spans].map((item) => inspect(item, { depth: 12 }))]

      expect([codes.includes(undefined), codes.length, logs.length > 40, spans.length > 10]).toEqual([
        false,
        17,
        true,
        true
      ])
      expect(spans.filter(({ attributes }) => attributes.size !== 1).map(({ name }) => name)).toEqual([])
      for (const secret of secrets) expect(everything.filter((text) => text?.includes(secret))).toEqual([])
    })
  )
})
