/**
 * Where the randomness of nonces, request ids and consent receipt ids comes from.
 *
 * @module
 */
import * as Context from "effect/Context"
import { randomHex } from "../core/internal/crypto.ts"

/**
 * Gives 128 bits as 32 lower-case hex digits. By default they come from the system's CSPRNG, never from Effect's
 * `Random`. A test may provide another source to the Layers that sign; production code never should.
 *
 * @example
 * ```ts
 * import { Layer } from "effect"
 * import { ApprovalSigner, NonceSource } from "effect-approvals"
 *
 * let count = 0
 * const Counting = Layer.succeed(NonceSource.NonceSource, { next: () => (++count).toString(16).padStart(32, "0") })
 * const Signer = ApprovalSigner.layer().pipe(Layer.provide(Counting))
 * ```
 */
export const NonceSource = Context.Reference<{ readonly next: () => string }>("effect-approvals/NonceSource", {
  defaultValue: () => ({ next: randomHex })
})
