/** What the rules know of the world beside a request's own events. */
import type { QuorumPolicy } from "../../../quorum/internal/Policy.ts"

export interface Revocation {
  /** Counts up from 1, over everyone's revocations and reinstatements. */
  readonly serial: number
  readonly isRevoked: boolean
  /** Without one, it holds in every tenant. */
  readonly tenant?: string | undefined
}

export interface Revocations {
  readonly count: number
  /** Oldest first. */
  readonly of: (pseudonym: string) => ReadonlyArray<Revocation>
}

export interface Facts {
  /** Unix seconds. */
  readonly now: number
  readonly nowMillis: number
  readonly unknownAfterSeconds: number
  readonly policyOf: (actionClass: string) => QuorumPolicy | undefined
  readonly revocations: Revocations
  /** By a vote's digest, whether today's keys vouch for it. A vote whose key could not be looked up is missing. */
  readonly vouched: ReadonlyMap<string, boolean>
}

/** A revocation that was made by pseudonym names only one secret's. For a known person, it holds under each of theirs. */
export const knowing = (facts: Facts, aliases: ReadonlyArray<string>): Facts => {
  const { count, of } = facts.revocations
  const merged = aliases.flatMap(of).sort((a, b) => a.serial - b.serial)
  return { ...facts, revocations: { count, of: (pseudonym) => (aliases.includes(pseudonym) ? merged : of(pseudonym)) } }
}

const applicable = (revocations: Revocations, person: string, tenant: string | undefined): ReadonlyArray<Revocation> =>
  revocations.of(person).filter((one) => one.tenant === undefined || one.tenant === tenant)

export const isRevoked = (revocations: Revocations, person: string, tenant: string | undefined): boolean =>
  applicable(revocations, person, tenant).at(-1)?.isRevoked === true

/** A reinstatement does not undo this. */
export const wasRevokedSince = (
  revocations: Revocations,
  person: string,
  tenant: string | undefined,
  seen: number
): boolean => applicable(revocations, person, tenant).some((one) => one.isRevoked && one.serial > seen)
