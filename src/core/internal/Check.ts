/**
 * Turns reading a caller's values into one typed failure.
 *
 * Inside `run`, a refusal is thrown, so the reading code stays a plain list of fields. Whatever else is thrown there
 * (by `null` options, a getter, a Proxy) becomes a value-free failure too, so bad input is never a defect.
 */
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import { ApprovalInvalidArgument, ApprovalInvalidConfiguration, ApprovalMalformed } from "../errors/structural.ts"
import type { Rule } from "./Format.ts"

export interface Check<Code extends string, E> {
  readonly run: <A>(read: () => A) => Exit.Exit<A, E>
  readonly refuse: (code: Code, field?: string) => never
  readonly expect: <A>(rule: Rule<A, Code>, value: unknown, field?: string) => A
  /** Like `expect`, but lets `undefined` through. */
  readonly optional: <A>(rule: Rule<A, Code>, value: unknown, field?: string) => A | undefined
}

export const make = <Code extends string, E>(
  Failure: new (fields: { readonly code: Code; readonly field?: string | undefined }) => E,
  unreadable: NoInfer<Code>
): Check<Code, E> => {
  const refuse: Check<Code, E>["refuse"] = (code, field) => {
    throw new Failure({ code, field })
  }
  const expect: Check<Code, E>["expect"] = (rule, value, field) => (rule.is(value) ? value : refuse(rule.code, field))
  return {
    run: (read) => {
      try {
        return Exit.succeed(read())
      } catch (thrown) {
        return Exit.fail(thrown instanceof Failure ? thrown : new Failure({ code: unreadable }))
      }
    },
    refuse,
    expect,
    optional: (rule, value, field) => (value === undefined ? undefined : expect(rule, value, field))
  }
}

type CheckOf<E extends { readonly code: string }> = Check<E["code"], E>

export interface OptionsCheck<E extends { readonly code: string }> extends CheckOf<E> {
  /** Refuses options that are no object, or that give a value under any other name. */
  readonly only: <A extends object>(options: A, names: ReadonlyArray<A extends unknown ? keyof A & string : never>) => A
  readonly list: <A>(rule: Rule<A, E["code"]>, values: unknown, field: string) => ReadonlyArray<A>
}

const forOptions = <E extends ApprovalInvalidArgument | ApprovalInvalidConfiguration>(
  check: CheckOf<E>,
  unknownOption: (problem: string) => E
): OptionsCheck<E> => ({
  ...check,
  only: (options, names) => {
    if (!Predicate.isObject(options) || Predicate.isIterable(options)) return check.refuse("invalid_options")
    const known: ReadonlyArray<string> = names
    if (Object.keys(options).every((name) => known.includes(name) || options[name] === undefined)) return options
    throw unknownOption(`There is an unknown option. The options here are: ${known.join(", ")}.`)
  },
  list: (rule, values, field) =>
    Array.isArray(values)
      ? Array.from(values, (value) => check.expect(rule, value, field))
      : check.refuse("invalid_options", field)
})

export const Argument: OptionsCheck<ApprovalInvalidArgument> = forOptions(
  make(ApprovalInvalidArgument, "invalid_options"),
  (problem) => new ApprovalInvalidArgument({ code: "unknown_option", problem })
)
export const Setting: OptionsCheck<ApprovalInvalidConfiguration> = forOptions(
  make(ApprovalInvalidConfiguration, "invalid_options"),
  (problem) => new ApprovalInvalidConfiguration({ code: "unknown_option", problem })
)
export const Received: CheckOf<ApprovalMalformed> = make(ApprovalMalformed, "not_a_mapping")
