/** Loads the application's own configuration, so that the commands use its policies and its secret. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import { existsSync } from "node:fs"
import { pathToFileURL } from "node:url"
import { type Config, toLayer } from "../promise/internal/layers.ts"
import { ApprovalLedger } from "../request/ApprovalLedger.ts"
import { Internals } from "../request/internal/Ledger.ts"
import { ApprovalSigner } from "../token/ApprovalSigner.ts"
import { Misuse } from "./terminal.ts"

const USUAL_FILES = ["approvals.config.ts", "approvals.config.js", "approvals.config.mjs"]

const SHAPE =
  "Its default export must be the options of createApprovals, the object that it gives, or a Layer with Approvals.layer and its database."

// `toLayer` checks every option.
const isConfig = (value: unknown): value is Config => Predicate.hasProperty(value, "database")

// A service that it lacks shows when it is built.
const isWholeLayer = (value: unknown): value is Layer.Layer<never, unknown> => Layer.isLayer(value)

export interface Application {
  readonly ledger: ApprovalLedger["Service"]
  readonly signer: ApprovalSigner["Service"] | undefined
}

export const loadApplication = Effect.fnUntraced(function* (
  given: string | undefined
): Effect.fn.Return<Application, unknown, Scope.Scope> {
  const file = (given === undefined ? USUAL_FILES : [given]).find((path) => existsSync(path))
  if (file === undefined)
    return yield* Effect.fail(new Misuse("The configuration module was not found. Name it with --config."))
  const exported = yield* Effect.tryPromise({
    try: async (): Promise<unknown> => (await import(pathToFileURL(file).href)).default,
    catch: (error) => error
  })
  const options = Predicate.hasProperty(exported, "config") ? exported.config : exported
  const layer = isWholeLayer(exported) ? exported : isConfig(options) ? toLayer(options) : undefined
  const services = layer && (yield* Layer.build(layer))
  const ledger = services && Context.getOrUndefined(services, ApprovalLedger)
  if (services === undefined || ledger === undefined)
    return yield* Effect.fail(new Misuse(`The configuration gives no ledger. ${SHAPE}`))
  if (!(Internals in ledger))
    return yield* Effect.fail(
      new Misuse("The configuration imports another copy of effect-approvals. Run the command from that copy.")
    )
  return { ledger, signer: Context.getOrUndefined(services, ApprovalSigner) }
})
