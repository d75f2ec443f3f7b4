import { ApprovalNotAllowed } from "../../../core/ApprovalError.ts"

export const notAllowed = (reason: ApprovalNotAllowed["reason"]["_tag"]): ApprovalNotAllowed =>
  new ApprovalNotAllowed({ reason: { _tag: reason } })
