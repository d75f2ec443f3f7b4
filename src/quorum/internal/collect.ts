/** One collect, as one transaction. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { ApprovalClockRollback, ApprovalInvalidArgument } from "../../core/ApprovalError.ts"
import * as Format from "../../core/internal/Format.ts"
import type { Fault, Transaction } from "../../database/Database.ts"
import { IntegerColumn, sql, strictly } from "../../database/sql.ts"
import { Evidence, isLive, type Submission } from "./evidence.ts"
import { eligibleRoles, MAX_APPROVALS } from "./Policy.ts"

const Progress = Schema.Struct({
  actionDigest: Format.digest.schema,
  policyDigest: Format.digest.schema,
  requesterRole: Format.role.schema,
  approvals: Schema.Array(Evidence)
})

const hasNoRepeat = Schema.makeFilter(
  ({ approvals }: typeof Progress.Type) => new Set(approvals.map(({ digest }) => digest)).size === approvals.length
)

const decodeSlot = Schema.decodeUnknownEffect(
  Schema.Tuple([
    Schema.Struct({
      seen_at: IntegerColumn,
      progress: Schema.NullOr(Schema.fromJsonString(Progress.check(hasNoRepeat)))
    })
  ]),
  strictly
)
const decodeWatermark = Schema.decodeUnknownEffect(Schema.Tuple([Schema.Struct({ watermark: IntegerColumn })]))

/** Marks tokens as collected for ever, and gives those that had not been. */
const claimTokens = Effect.fnUntraced(function* (tx: Transaction, tokenDigests: ReadonlySet<string>) {
  if (tokenDigests.size === 0) return new Set<unknown>()
  // Sorted, so that collects with overlapping tokens cannot deadlock.
  const members = [...tokenDigests].sort().map((digest) => `"${digest}":0`)
  const rows = yield* tx.run(sql`
    INSERT INTO approval_token_tombstones SELECT key FROM json_each(${`{${members.join(",")}}`}) WHERE true
    ON CONFLICT (token_digest) DO NOTHING RETURNING token_digest`)
  return new Set<unknown>(rows.map((row) => row.token_digest))
})

/** Gives the slot's live approvals. */
export const collectInto = Effect.fnUntraced(function* (
  tx: Transaction,
  slot: string,
  submission: Submission,
  toleranceSeconds: number
): Effect.fn.Return<ReadonlyArray<Evidence>, Fault | ApprovalClockRollback | ApprovalInvalidArgument> {
  const { actionDigest, policy, requesterRole } = submission

  // The update changes nothing. It locks the slot, whether or not this statement is the one that creates it.
  const [{ progress }] = yield* decodeSlot(
    yield* tx.run(sql`
      INSERT INTO approval_slots (slot, seen_at) VALUES (${slot}, 0)
      ON CONFLICT (slot) DO UPDATE SET seen_at = approval_slots.seen_at RETURNING seen_at, progress`)
  )
  const fresh = yield* claimTokens(tx, submission.tokenDigests)

  // The watermark is the latest time in any slot, so there is no shared row for collects to queue on.
  const [{ watermark }] = yield* decodeWatermark(
    yield* tx.run(sql`SELECT MAX(seen_at) AS watermark FROM approval_slots`)
  )
  const clock = tx.now()
  if (!(clock >= watermark - toleranceSeconds)) return yield* new ApprovalClockRollback()
  const now = Math.max(clock, watermark)

  const isSameAction =
    progress?.actionDigest === actionDigest &&
    progress.policyDigest === policy.digest &&
    progress.requesterRole === requesterRole
  const roles = new Set(eligibleRoles(policy, requesterRole))
  const approvals = [
    ...(isSameAction ? progress.approvals : []),
    ...submission.evidence.filter(({ digest, role }) => fresh.has(digest) && roles.has(role))
  ].filter((evidence) => isLive(evidence, now))
  if (approvals.length > MAX_APPROVALS) {
    return yield* new ApprovalInvalidArgument({ code: "too_many_authorizations", field: "authorizations" })
  }

  const saved: typeof Progress.Type = { actionDigest, policyDigest: policy.digest, requesterRole, approvals }
  tx.atCommit([
    sql`UPDATE approval_slots SET seen_at = ${now}, progress = ${JSON.stringify(saved)} WHERE slot = ${slot}`
  ])
  return approvals
})
