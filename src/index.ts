export * as Action from "./action/Action.ts"
export * as ApprovalError from "./core/ApprovalError.ts"
export * as Digest from "./core/Digest.ts"
export type { RunOptions, Work } from "./core/internal/running.ts"
export type { TimeSpan } from "./core/internal/time.ts"
export type { Serialized } from "./core/internal/wire.ts"
export * as Role from "./core/Role.ts"

export type { Database } from "./database/Database.ts"

export * as ApprovalKey from "./keys/ApprovalKey.ts"
export * as KeyProvider from "./keys/KeyProvider.ts"

export * as NonceSource from "./nonce/NonceSource.ts"
export * as NonceStore from "./nonce/NonceStore.ts"

export * as ApprovalAuthorization from "./token/ApprovalAuthorization.ts"
export * as ApprovalReceipt from "./token/ApprovalReceipt.ts"
export * as ApprovalSigner from "./token/ApprovalSigner.ts"
export * as ApprovalToken from "./token/ApprovalToken.ts"
export * as ApprovalVerifier from "./token/ApprovalVerifier.ts"

export * as QuorumDecision from "./quorum/QuorumDecision.ts"
export * as QuorumEvaluator from "./quorum/QuorumEvaluator.ts"
export * as QuorumPolicy from "./quorum/QuorumPolicy.ts"
export * as QuorumStore from "./quorum/QuorumStore.ts"

export * as CapabilityError from "./capability/CapabilityError.ts"
export * as CapabilityGrant from "./capability/CapabilityGrant.ts"
export * as CapabilityValidity from "./capability/CapabilityValidity.ts"

export * as ConsentError from "./consent/ConsentError.ts"
export * as ConsentIssuer from "./consent/ConsentIssuer.ts"
export * as ConsentPolicy from "./consent/ConsentPolicy.ts"
export * as ConsentReceipt from "./consent/ConsentReceipt.ts"
export * as ConsentVerifier from "./consent/ConsentVerifier.ts"

export * as ApprovalLedger from "./request/ApprovalLedger.ts"
export * as ApprovalRequest from "./request/ApprovalRequest.ts"
export * as Principal from "./request/Principal.ts"
export * as Vote from "./request/Vote.ts"

export * as Approvals from "./review/Approvals.ts"
export * as Review from "./review/Review.ts"
export * as Evidence from "./review/Evidence.ts"

export * as ApprovalWorker from "./worker/ApprovalWorker.ts"
