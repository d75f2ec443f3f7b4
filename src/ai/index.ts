export * as ApprovalTool from "./ApprovalTool.ts"
export * as ToolResult from "./ToolResult.ts"
