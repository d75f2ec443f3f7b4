/** A flat wire document, declared once. Its reader, its writer and its Schemas all come from the list of its fields. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as Str from "effect/String"
import type { ApprovalMalformed } from "../errors/structural.ts"
import { Received } from "./Check.ts"
import * as Format from "./Format.ts"
import type { Fields as JsonObject } from "./wire.ts"

type Field<A = unknown> = Format.Format<A, ApprovalMalformed["code"]> & { readonly whenAbsent?: "omit" | "null" }
type Fields = Readonly<Record<string, Field>>

/** Left out when unused, so that documents without it keep their text. */
export const optional = <A>(field: Field<A>): Field<A> & { whenAbsent: "omit" } => ({ ...field, whenAbsent: "omit" })
export const nullWhenAbsent = <A>(field: Field<A>): Field<A> & { whenAbsent: "null" } => ({
  ...field,
  whenAbsent: "null"
})

type TypeOf<F> = F extends Format.Format<infer A> ? A : never
type KeysWhere<F, When> = { [K in keyof F]: F[K] extends { whenAbsent: When } ? K : never }[keyof F]
type Snake<S> = S extends `${infer First}${infer Rest}`
  ? `${First extends Lowercase<First> ? First : `_${Lowercase<First>}`}${Snake<Rest>}`
  : ""

export type Value<F> = { readonly [K in Exclude<keyof F, KeysWhere<F, string>>]: TypeOf<F[K]> } & {
  readonly [K in KeysWhere<F, string>]?: TypeOf<F[K]> | undefined
}

export type Json<F, Version> = { readonly schema_version: Version } & {
  readonly [K in Exclude<keyof F, KeysWhere<F, "omit">> as Snake<K>]:
    | TypeOf<F[K]>
    | (K extends KeysWhere<F, "null"> ? null : never)
} & { readonly [K in KeysWhere<F, "omit"> as Snake<K>]?: TypeOf<F[K]> }

export interface Document<F, Version> {
  readonly schema: Schema.Codec<Value<F>>
  readonly without: <K extends keyof F & string>(...keys: ReadonlyArray<K>) => Schema.Codec<Value<Omit<F, K>>>
  readonly jsonSchema: Schema.Codec<Json<F, Version>>
  readonly is: (value: unknown) => value is Value<F>
  /** Throws an `ApprovalMalformed`. */
  readonly read: (json: JsonObject) => Value<F>
  /** Canonical JSON: sorted keys, and no white space. */
  readonly write: (value: Value<F>) => string
}

export const define = <F extends Fields, const Version extends string>(
  name: string,
  version: Version,
  declared: F
): Document<F, Version> => {
  const versionFormat = Format.oneOf("unsupported_schema_version", [version])
  const fields = Object.entries(declared).map(([key, field]) => ({ ...field, key, wireKey: Str.camelToSnake(key) }))
  const wireKeys = [...fields.map(({ wireKey }) => wireKey), "schema_version"].sort()

  const faultOf = (value: JsonObject) =>
    fields.find(({ is, key, whenAbsent }) => !(is(value[key]) || (whenAbsent && value[key] === undefined)))
  const is = (value: unknown): value is Value<F> => Predicate.isObject(value) && faultOf(value) === undefined

  const structOf = (entries: ReadonlyArray<readonly [string, Schema.Top]>) =>
    Schema.Struct(Object.fromEntries(entries)).ast
  const onWire = ({ schema, whenAbsent }: Field) =>
    whenAbsent === "omit" ? Schema.optionalKey(schema) : whenAbsent === "null" ? Schema.NullOr(schema) : schema

  const without = <A>(...left: ReadonlyArray<string>): Schema.Codec<A> =>
    Schema.make(
      structOf(
        fields
          .filter(({ key }) => !left.includes(key))
          .map(({ key, schema, whenAbsent }) => [key, whenAbsent ? Schema.optional(schema) : schema])
      )
    )

  return {
    is,
    without,
    schema: without(),
    jsonSchema: Schema.make(
      structOf([
        ...fields.map((field) => [field.wireKey, onWire(field)] as const),
        ["schema_version", versionFormat.schema]
      ])
    ),
    read: (json) => {
      if (!Object.keys(json).every((key) => wireKeys.includes(key))) Received.refuse("unknown_field", name)
      const lacks = (key: string): boolean => !Object.hasOwn(json, key)
      if (
        lacks("schema_version") ||
        fields.some(({ whenAbsent, wireKey }) => whenAbsent !== "omit" && lacks(wireKey))
      ) {
        Received.refuse("missing_field", name)
      }
      Received.expect(versionFormat, json.schema_version, "schema_version")
      const value: Record<string, unknown> = {}
      for (const { key, whenAbsent, wireKey } of fields) {
        const isAbsent = whenAbsent === "null" ? json[wireKey] === null : lacks(wireKey)
        if (!isAbsent) value[key] = json[wireKey] ?? null
      }
      const fault = is(value) ? undefined : faultOf(value)
      return is(value) ? value : Received.refuse(fault?.code ?? "not_a_mapping", fault?.wireKey)
    },
    write: (value) => {
      const json: Record<string, unknown> = { schema_version: version }
      for (const { key, whenAbsent, wireKey } of fields) {
        json[wireKey] = Reflect.get(value, key) ?? (whenAbsent === "null" ? null : undefined)
      }
      return JSON.stringify(json, wireKeys)
    }
  }
}
