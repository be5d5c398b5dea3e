import type { JsonObject } from '@lockstep/model';
import type { Approval, Waiting, Widening } from '@lockstep/protocol';
import { RawReply, type Identity } from '../platform/index.js';

export interface Assessment {
  summary: string;
  /** With none, the change only tightens and needs nobody's approval. */
  concerns: Widening[];
  /** The facts that the concerns rest on. If they differ when the change is assessed again, the approval is stale. */
  binding: JsonObject;
  /** Policy files for the approver to read. */
  sources?: { file: string; text: string }[];
}

/** One kind of change that the two-person rule covers. Requests are stored as JSON, so they hold no secret. */
export interface Change<Request, Result> {
  /** Writes nothing. An `ApiProblem` refuses a new request, and makes a stored one stale. */
  assess(request: Request, actor: string): Promise<Assessment>;
  /** `actor` is the person who asked, whoever approved. */
  apply(request: Request, actor: string): Promise<Result>;
}

export type Submit<Request, Result> = (request: Request, by: Identity) => Promise<Result | AwaitingApproval>;

/** The reply to a change that waits for a second person. */
export class AwaitingApproval extends RawReply {
  constructor(
    readonly approval: Approval,
    token?: string,
  ) {
    super(202, {}, { shipped: false, approval, token } satisfies Waiting);
  }
}

/** Adds a new token to the reply. It is shown only this once, so it is included even when the change has to wait. */
export function withSecret<T extends object>(
  outcome: T | AwaitingApproval,
  token: string,
): (T & { token: string }) | AwaitingApproval {
  return outcome instanceof AwaitingApproval
    ? new AwaitingApproval(outcome.approval, token)
    : { ...outcome, token };
}
