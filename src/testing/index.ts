export * as NonceStoreContract from "./NonceStoreContract.ts"
export * as TestApprovals from "./TestApprovals.ts"
