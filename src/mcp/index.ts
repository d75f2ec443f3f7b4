export * as McpConsent from "./McpConsent.ts"
