export * as McpApproval from "./McpApproval.ts"
export * as McpConsent from "./McpConsent.ts"
