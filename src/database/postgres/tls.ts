/** What a URL's security parameters mean to libpq. The driver gives some another meaning, and ignores the rest. */
import * as Result from "effect/Result"
import { existsSync, readFileSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import type { ConnectionOptions } from "node:tls"
import { ApprovalInvalidConfiguration } from "../../core/ApprovalError.ts"
import { Setting } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"

/** `false` is plaintext. */
export type Transport = ConnectionOptions | boolean

const unsupported = <const A extends string>(values: ReadonlyArray<A>) => Format.oneOf("unsupported_parameter", values)

const MODES = unsupported(["disable", "allow", "prefer", "require", "verify-ca", "verify-full"])
const PROTOCOLS = unsupported(["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"])
const HONOURED = [
  "sslmode",
  "sslrootcert",
  "sslcert",
  "sslkey",
  "sslpassword",
  "sslcrl",
  "ssl_min_protocol_version",
  "ssl_max_protocol_version"
]

/** Every other security parameter, with the values that ask for nothing that we cannot give. */
const TOLERATED: Readonly<Record<string, ReadonlyArray<string>>> = {
  channel_binding: ["disable", "prefer", "require"],
  gssencmode: ["disable", "prefer"],
  require_auth: [],
  requirepeer: [],
  requiressl: ["0"],
  ssl: ["true"],
  sslcertmode: ["allow"],
  sslcompression: ["0"],
  sslcrldir: [],
  sslnegotiation: ["postgres"],
  sslsni: ["1"]
}

const refuse = (field: string): never => Setting.refuse("unsupported_parameter", field)

const readFile = (path: string | undefined, field: string): Buffer | undefined => {
  if (path === undefined) return undefined
  return Result.getOrThrowWith(
    Result.try(() => readFileSync(path)),
    () =>
      new ApprovalInvalidConfiguration({
        code: "invalid_url",
        field,
        problem: "The file that it names cannot be read."
      })
  )
}

/** The transports to try, in order. `explicit` is the `ssl` option. Throws an `ApprovalInvalidConfiguration`. */
export const readTransports = (text: string, explicit: Transport | undefined): readonly [Transport, Transport?] => {
  const url = URL.parse(text) ?? Setting.refuse("invalid_url", "url")
  if (!/^postgres(?:ql)?:$/.test(url.protocol)) Setting.refuse("invalid_url", "url")
  const given = new Map(url.searchParams)
  for (const [name, value] of given) {
    if (Object.hasOwn(TOLERATED, name)) Setting.expect(unsupported(TOLERATED[name] ?? []), value, name)
    // A misspelling such as sslMode would otherwise mean no verification.
    else if (/^(?:ssl|tls)/i.test(name) && !HONOURED.includes(name)) refuse("url")
  }
  const parameter = (name: string): string | undefined =>
    (given.get(name) ?? process.env[`PG${name.replaceAll("_", "").toUpperCase()}`]) || undefined

  const rootFile = parameter("sslrootcert")
  const asked = Setting.optional(MODES, parameter("sslmode"), "sslmode") ?? (given.has("ssl") ? "require" : undefined)
  if (rootFile === "system" && asked !== undefined && asked !== "verify-full") refuse("sslmode")
  // The driver cannot bind the channel. Verifying the certificate in full stops the same attacker.
  const needsBinding = parameter("channel_binding") === "require"
  if (needsBinding && asked === "disable") refuse("channel_binding")
  const mode = needsBinding || rootFile === "system" ? "verify-full" : (asked ?? "prefer")

  const isOptional = mode === "disable" || mode === "allow" || mode === "prefer"
  if (explicit === false) return isOptional ? [false] : refuse("ssl")
  const isSocket = /^(?:\/|%2f)/i.test(given.get("host") ?? url.hostname)
  if (explicit === undefined && (mode === "disable" || isSocket)) return [false]

  const defaultRoot = join(homedir(), ".postgresql", "root.crt")
  const ca = readFile(
    rootFile === "system" ? undefined : (rootFile ?? (existsSync(defaultRoot) ? defaultRoot : undefined)),
    "sslrootcert"
  )
  const verifies = mode.startsWith("verify") || ca !== undefined || explicit !== undefined
  const tls: ConnectionOptions = {
    ca,
    cert: readFile(parameter("sslcert"), "sslcert"),
    key: readFile(parameter("sslkey"), "sslkey"),
    crl: readFile(parameter("sslcrl"), "sslcrl"),
    passphrase: parameter("sslpassword"),
    minVersion: Setting.optional(PROTOCOLS, parameter("ssl_min_protocol_version"), "ssl_min_protocol_version"),
    maxVersion: Setting.optional(PROTOCOLS, parameter("ssl_max_protocol_version"), "ssl_max_protocol_version"),
    rejectUnauthorized: verifies,
    // Without the host name, a public CA's signature would prove nothing.
    ...(ca !== undefined &&
      mode !== "verify-full" &&
      explicit === undefined && { checkServerIdentity: () => undefined }),
    ...(explicit !== true && explicit)
  }
  if (mode.startsWith("verify") && tls.rejectUnauthorized === false) refuse("ssl")
  if (!isOptional || explicit !== undefined) return [tls]
  return mode === "allow" ? [false, tls] : [tls, false]
}
