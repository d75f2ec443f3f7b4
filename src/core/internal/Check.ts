/**
 * Turns reading a caller's values into one typed failure.
 *
 * Inside `run`, a refusal is thrown, so the reading code stays a plain list of fields. Whatever else is thrown there
 * (by `null` options, a getter, a Proxy) becomes a value-free failure too, so bad input is never a defect.
 */
import * as Exit from "effect/Exit"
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

export const Argument: CheckOf<ApprovalInvalidArgument> = make(ApprovalInvalidArgument, "invalid_options")
export const Setting: CheckOf<ApprovalInvalidConfiguration> = make(ApprovalInvalidConfiguration, "invalid_options")
export const Received: CheckOf<ApprovalMalformed> = make(ApprovalMalformed, "not_a_mapping")
