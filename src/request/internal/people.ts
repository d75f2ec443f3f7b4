/** People, as callers name them and as the ledger keeps them. Each reader throws an `ApprovalInvalidArgument`. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { Argument } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import * as Formats from "./formats.ts"
import { pseudonymIn, readUserId } from "./pseudonyms.ts"
import type { Secrets } from "./secrets.ts"

/** `id` is the one stable id that your identity provider has for them. */
export const Person = Schema.Struct({ id: Format.identifier.schema, name: Schema.optional(Formats.personName.schema) })
export type Person = typeof Person.Type

/** A person as the application authenticated them. An absent tenant matches only an absent tenant. */
export const Reviewer = Schema.Struct({
  ...Person.fields,
  roles: Schema.Array(Schema.String),
  tenant: Schema.optional(Formats.tenant.schema)
})
export type Reviewer = typeof Reviewer.Type

/** A pseudonym, or for a ledger with a secret, a person. */
export const Who = Schema.Union([Formats.pseudonym.schema, Person])
export type Who = typeof Who.Type

export interface Identity {
  /** One under each secret, the current one first. A pseudonym that was given has only itself. */
  readonly pseudonyms: readonly [string, ...Array<string>]
  readonly person: Person | undefined
}

export const identify = (secrets: Secrets, person: Person, field: string): Identity => {
  const userId = readUserId(person.id, field)
  const [current, ...former] = secrets
  const under = ({ realm, root }: Secrets[0]): string => pseudonymIn(realm, root, userId)
  // Identity providers give an empty name, or null, for someone who has none.
  const name = Argument.optional(Formats.personName, person.name || undefined, "name")
  return { pseudonyms: [under(current), ...former.map(under)], person: { id: person.id, ...(name && { name }) } }
}

export const readWho = (secrets: Secrets | undefined, who: Who, field: string): Identity => {
  if (!Predicate.isObject(who))
    return { pseudonyms: [Argument.expect(Formats.pseudonym, who, field)], person: undefined }
  return identify(secrets ?? Argument.refuse("needs_secret", field), who, field)
}

/** Their pseudonym under the secret of another's, since a request takes only those. */
export const pseudonymBeside = ({ pseudonyms }: Identity, other: string): string =>
  pseudonyms.find((one) => Formats.realmOf(one) === Formats.realmOf(other)) ?? pseudonyms[0]

export interface Viewer extends Identity {
  readonly roles: ReadonlyArray<string>
  readonly tenant: string | undefined
}

/** A role that no policy could name is harmless, so an identity provider's other groups may be among them. */
export const toViewer = (identity: Identity, { roles, tenant }: Pick<Reviewer, "roles" | "tenant">): Viewer => ({
  ...identity,
  roles: [...new Set(Argument.list(Format.anyText, roles, "roles"))],
  tenant: Argument.optional(Formats.tenant, tenant, "tenant")
})
