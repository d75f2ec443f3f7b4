// A child process that does one job on a shared database, and reports a line of JSON for each result.
import { Clock, Effect, Layer, Schedule } from "effect"
import { ApprovalLedger, ApprovalVerifier, ApprovalWorker, ConsentVerifier, NonceStore } from "effect-approvals"
import { appendFileSync, writeSync } from "node:fs"
import { json } from "node:stream/consumers"
import {
  approvedRefund,
  executeRefund,
  authorize,
  call,
  codeOf,
  collect,
  digest,
  expected,
  finance,
  range,
  Refund,
  refund,
  servicesAt
} from "./fixtures.ts"
import { toolFor, workflowAt } from "./workflow.ts"

// Unbuffered, so that what was reported before a SIGKILL is not lost.
const report = (value) => Effect.sync(() => writeSync(1, `${JSON.stringify(value)}\n`))

const isOutage = (code) => code.endsWith("store_unavailable")

/** With `persist`, an item that meets an outage is reported and then tried again. */
const eachReported = ({ concurrency = 4, items, pauseMillis = 0, persist = false }, run) =>
  Effect.forEach(
    items,
    (item, index) =>
      codeOf(run(item)).pipe(
        Effect.tap((code) => report({ index, code })),
        Effect.repeat({ while: (code) => persist && isOutage(code), schedule: Schedule.spaced("50 millis") }),
        Effect.andThen(Effect.sleep(pauseMillis))
      ),
    { concurrency }
  )

const stoppedClock = (millis) =>
  Object.create(Clock.Clock.defaultValue(), { currentTimeMillisUnsafe: { value: () => millis } })

const jobs = {
  consume: (options) => eachReported(options, (token) => ApprovalVerifier.consume(token, expected)),

  consent: (options) => eachReported(options, (receipt) => ConsentVerifier.verify(receipt, call)),

  claimUntilKilled: ({ prefix }) =>
    Effect.forEach(
      range(100_000),
      (index) =>
        NonceStore.claim(digest(`${prefix}${index}`), { expiresAt: 900, now: 0 }).pipe(
          Effect.flatMap((isFirst) => (isFirst ? report(`${prefix}${index}`) : Effect.die("claimed before")))
        ),
      { concurrency: 16 }
    ),

  collect: (options) =>
    eachReported(options, () => Effect.flatMap(authorize(finance), (one) => collect("slot", [one]))),

  execute: (options) =>
    eachReported(options, (id) =>
      ApprovalLedger.execute(Refund, refund, id, () => Effect.sync(() => appendFileSync(options.runsFile, `${id}\n`)))
    ),

  executeAndHang: ({ id }) =>
    ApprovalLedger.execute(Refund, refund, id, () => Effect.andThen(report("running"), Effect.sleep("1 minute"))),

  list: () => Effect.flatMap(ApprovalLedger.list({ limit: 1 }), ({ items }) => report(items.length)),

  flow: (options) => eachReported(options, () => Effect.flatMap(approvedRefund(), (request) => executeRefund(request))),

  work: ({ eventsFile, place, runsFile }) => {
    const log = (file, line) => Effect.sync(() => appendFileSync(file, `${line}\n`))
    const tool = toolFor(({ order }) =>
      Effect.all([log(runsFile, order), report(order), Effect.sleep(5)], { discard: true })
    )
    const onEvent = ({ event, id }) => log(eventsFile, `${id} ${event.event}`)
    return Layer.launch(
      Layer.provide(
        ApprovalWorker.layer({ tools: [tool], onEvent, concurrency: 4 }),
        workflowAt(place, { unknownAfter: "3 seconds" })
      )
    )
  },

  cancel: (options) => eachReported(options, (id) => ApprovalLedger.cancel(id))
}

writeSync(1, "loaded\n")
const options = await json(process.stdin)
const job = jobs[process.argv[2]](options)
const program = process.argv[2] === "work" ? job : Effect.provide(job, servicesAt(options.place, options))
await Effect.runPromise(
  options.millis ? Effect.provideService(program, Clock.Clock, stoppedClock(options.millis)) : program
)
