/** What a request must pass before it may change anything. */
import * as Effect from "effect/Effect"
import type { HttpServerRequest } from "effect/http/HttpServerRequest"
import * as Stream from "effect/Stream"
import { type Failure, refusal } from "./problems.ts"

export const MAX_BODY_BYTES = 1024 * 1024

/**
 * Whether a browser says that another origin sent this. Without a referrer, the page's own forms have the origin
 * `null`, which only `Sec-Fetch-Site` or the form's token can clear.
 */
export const isCrossOrigin = (
  { headers }: HttpServerRequest,
  ownOrigin: string | undefined,
  hasToken: boolean
): boolean => {
  const { host, origin, "sec-fetch-site": site } = headers
  if (site !== undefined && site !== "same-origin") return true
  if (origin === "null") return site === undefined && !hasToken
  return (
    origin !== undefined &&
    site === undefined &&
    origin !== ownOrigin &&
    (ownOrigin !== undefined || URL.parse(origin)?.host !== host)
  )
}

/** It stops reading at the limit, whatever length the client declared. */
export const readBody = (request: HttpServerRequest): Effect.Effect<Uint8Array, Failure> =>
  Effect.suspend(() => {
    const tooLarge = Effect.fail(refusal("body_too_large"))
    if (Number(request.headers["content-length"]) > MAX_BODY_BYTES) return tooLarge
    const chunks: Array<Uint8Array> = []
    let size = 0
    const hasNoBody = request.source instanceof Request && request.source.body === null
    return Stream.runForEach(
      Stream.mapError(hasNoBody ? Stream.empty : request.stream, () => refusal("invalid_body")),
      (chunk) => ((size += chunk.length) > MAX_BODY_BYTES ? tooLarge : Effect.sync(() => chunks.push(chunk)))
    ).pipe(Effect.map(() => Buffer.concat(chunks)))
  })
