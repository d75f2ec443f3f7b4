/** Keys, and the export and checking of evidence. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { createReadStream } from "node:fs"
import { readFile } from "node:fs/promises"
import { createInterface } from "node:readline"
import { toVisibleJson } from "../core/internal/hiddenText.ts"
import { sql } from "../database/sql.ts"
import { ApprovalLedger } from "../request/ApprovalLedger.ts"
import { Internals } from "../request/internal/Ledger.ts"
import { forEachRequest } from "../request/internal/pages.ts"
import * as Evidence from "../review/Evidence.ts"
import { exporter, toEvidence } from "../review/internal/exporting.ts"
import { nameOf, shortRole, toUtc } from "../review/internal/wording.ts"
import { ApprovalSigner } from "../token/ApprovalSigner.ts"
import type { Command, Flags } from "./Command.ts"
import type { Application } from "./config.ts"
import { Misuse, printError, printJson, printLines, withProgress } from "./terminal.ts"

const signing = <A, E>(
  { ledger, signer }: Application,
  effect: Effect.Effect<A, E, ApprovalLedger | ApprovalSigner>
): Effect.Effect<A, E | Misuse> =>
  signer === undefined
    ? Effect.fail(new Misuse("This needs a configuration with Approvals.layer, or with an ApprovalSigner."))
    : effect.pipe(Effect.provideService(ApprovalLedger, ledger), Effect.provideService(ApprovalSigner, signer))

export const keys: Command = (application) =>
  Effect.flatMap(signing(application, Evidence.publicKeys), (set) => printJson(set, 2))

// A time without a zone would depend on the machine, and Date would read the 30th of February as a day in March.
const readDate = (text: string | undefined, otherwise: number): Effect.Effect<number, Misuse> => {
  if (text === undefined) return Effect.succeed(otherwise)
  const day = /^(\d{4}-\d\d-\d\d)(?:T[\d:.]+(?:Z|[+-]\d\d:\d\d))?$/.exec(text)?.[1]
  return day !== undefined && !Number.isNaN(Date.parse(text)) && new Date(day).toISOString().startsWith(day)
    ? Effect.succeed(Math.ceil(Date.parse(text) / 1000))
    : Effect.fail(
        new Misuse("A date is written 2027-01-31, which is in UTC, or with a time and a zone: 2027-01-31T09:00+01:00.")
      )
}

export const exportEvidence: Command = Effect.fnUntraced(function* (
  application,
  id,
  { from, includeInput, omitInput, tenant, to }
) {
  const withInput = omitInput ? false : includeInput
  const isPeriod = (from ?? to ?? tenant) !== undefined
  if (isPeriod === (id !== ""))
    return yield* Effect.fail(new Misuse("Give either a request's id, or a period with --from and --to."))
  if (!isPeriod) return yield* printJson(yield* signing(application, Evidence.make(id, { includeInput: withInput })), 2)

  const ledger = application.ledger[Internals]
  const signer = yield* signing(application, exporter)
  const period = sql`opened_at >= ${yield* readDate(from, 0)} AND opened_at < ${yield* readDate(to, Number.MAX_SAFE_INTEGER)}`
  const where = tenant === undefined ? [period] : [period, sql`tenant = ${tenant}`]
  let count = 0
  const damaged = yield* withProgress(
    () => `Exported ${count} requests`,
    forEachRequest(ledger, { buckets: undefined, where, order: "oldest" }, "payloads", (seen) =>
      Effect.flatMap(toEvidence(ledger, signer, seen, withInput), (evidence) => (count++, printJson(evidence)))
    )
  )
  for (const lost of damaged) printError(`${lost} is damaged, and was not exported.`)
  return damaged.length === 0 ? undefined : false
})

const VERDICTS: Record<Evidence.Report["verdict"], string> = {
  approved_by_people: "approved by people",
  denied: "DENIED",
  no_approval_needed: "NO PERSON APPROVED, and the policy asked for none",
  not_approved: "NOT APPROVED",
  cannot_be_checked: "the approvals CANNOT BE CHECKED"
}

const approvalsIn = ({ requiredCount }: Evidence.Report["proven"]["policy"]): string =>
  `${requiredCount} approval${requiredCount === 1 ? "" : "s"}`

const describe = ({ notes, proven, stated, verdict }: Evidence.Report): ReadonlyArray<string | false> => {
  const vote = ({ decision, name, reason, reviewer, role }: Evidence.Report["proven"]["votes"][number]): string =>
    `${nameOf({ name, pseudonym: reviewer })} ${decision === "approve" ? "approved" : "denied"} as ${shortRole(role)}${reason ? `: ${reason}` : ""}`
  return [
    `${proven.request.id}: the document is authentic. Verdict: ${VERDICTS[verdict]}.`,
    "  Proven by digests and signatures:",
    proven.input !== undefined && `    The action is ${proven.action}, with the input ${toVisibleJson(proven.input)}`,
    `    Its policy, ${proven.policy.actionClass}, asks for ${approvalsIn(proven.policy)}`,
    ...proven.votes.map((one) => `    ${vote(one)}`),
    "  Only stated by the exporter:",
    `    Its state on ${toUtc(stated.exportedAt)} was ${stated.state}`,
    ...stated.people.map(({ id, name, pseudonym }) => `    ${nameOf({ name, pseudonym })} has the id ${id}`),
    ...stated.voidVotes.map((one) => `    Not counted: ${vote(one)}`),
    ...stated.hmacVotes.map((one) => `    Signed with HMAC: ${vote(one)}`),
    ...stated.otherPolicies.map(
      (policy) => `    The policy ${policy.actionClass} applied too, asking for ${approvalsIn(policy)}`
    ),
    ...notes.map((note) => `  Note: ${note}`)
  ]
}

const unreadable = (what: string) => () => new Misuse(`The ${what} file cannot be read.`)

/** JSON Lines if the first line is a whole document. Otherwise the file is one. */
async function* documentsIn(file: string): AsyncGenerator<string | Uint8Array> {
  let isFirst = true
  for await (const line of createInterface({ input: createReadStream(file), crlfDelay: Infinity })) {
    if (line.trim() === "") continue
    if (isFirst && !/^\s*\{.*\}\s*$/s.test(line)) break
    isFirst = false
    yield line
  }
  if (isFirst) yield await readFile(file)
}

export const verify = Effect.fnUntraced(function* (
  file: string,
  { json, keys: keysFile = "" }: Flags
): Effect.fn.Return<false | void, Misuse> {
  const publicKeys = yield* Effect.tryPromise({ try: () => readFile(keysFile), catch: unreadable("keys") })
  let [count, invalid] = [0, 0]
  const checkAll = Stream.runForEach(
    Stream.fromAsyncIterable(documentsIn(file), unreadable("evidence")),
    (document) => {
      count++
      return Effect.matchEffect(Evidence.verify(document, publicKeys), {
        onSuccess: (report) => (json ? printJson(report) : printLines(describe(report))),
        onFailure: (error): Effect.Effect<void, Misuse> => {
          const { code, message } = error
          if (error._tag === "ApprovalMalformed" && error.field === "public_keys")
            return Effect.fail(new Misuse(message))
          invalid++
          const why = code === "unknown_key" ? "It is signed with a key that the keys file lacks." : message
          return json
            ? printJson({ document: count, code, message: why })
            : printLines([`Document ${count} is NOT VALID (${code}). ${why}`])
        }
      })
    }
  )
  yield* withProgress(() => `Checked ${count} documents`, checkAll)
  if (!json && count > 1) yield* printLines([`${count - invalid} of ${count} documents are authentic.`])
  return invalid === 0 ? undefined : false
})
