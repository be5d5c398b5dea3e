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
  /** Names what the assessment read, for `Snapshot.fingerprint`. */
  inputs?: JsonObject;
}

/** One reading of the state, which spares a queue of waiting changes their costly assessments. */
export interface Snapshot {
  /** True only if an assessment would now give another binding. */
  outdates(binding: JsonObject): boolean;
  /** While it stays the same, so does an assessment that has these `inputs`. */
  fingerprint(inputs: JsonObject): string;
}

/**
 * One kind of change that the two-person rule covers. Requests are stored, and each field is shown to
 * approvers as `kinds.ts` words it, so they hold no secret.
 */
export interface Change<Request, Result> {
  /** Writes nothing. An `ApiProblem` refuses a new request, and makes a stored one stale. */
  assess(request: Request, actor: string): Promise<Assessment>;
  /** `actor` is the person who asked, whoever approved. */
  apply(request: Request, actor: string): Promise<Result | LateReply<Result>>;
  /** Whether the binding that was judged still covers today's. By default the two must be equal. */
  stillHolds?(judged: JsonObject, now: JsonObject): boolean;
  /**
   * Where the binding alone is much cheaper than the concerns: reads what a whole queue shares, after which `bind`
   * gives one request's binding. It refuses what `assess` refuses.
   */
  binder?(): Promise<{ bind(request: Request): Promise<JsonObject> }>;
  /** The part of a request by which a repeat of it is known. By default, all of it. */
  identity?(request: Request): unknown;
  snapshots?: { take(): Promise<Snapshot> };
  /** Its result holds no secret, so it is stored and shown with the approval. */
  keepsResult?: true;
}

/** A result that takes time to work out and needs no database. It is finished after the commit, so no device waits for it. */
export class LateReply<Result> {
  constructor(readonly finish: () => Promise<Result>) {}
}

export type Submit<Request, Result> = (request: Request, by: Identity) => Promise<Result | AwaitingApproval>;

/** What only the person who asked is told. */
type Handout = Pick<Waiting, 'token' | 'serverUrl'>;

/** The reply to a change that waits for a second person. */
export class AwaitingApproval extends RawReply {
  constructor(
    readonly approval: Approval,
    handout: Handout = {},
  ) {
    super(202, {}, { shipped: false, approval, ...handout } satisfies Waiting);
  }
}

/**
 * Adds a new token to the reply, and `more` that is needed to use it. A token is shown only this once, so both are
 * included even when the change has to wait.
 */
export function withSecret<T extends object, More extends Omit<Handout, 'token'> = object>(
  outcome: T | AwaitingApproval,
  token: string,
  more: More = {} as More,
): (T & More & { token: string }) | AwaitingApproval {
  return outcome instanceof AwaitingApproval
    ? new AwaitingApproval(outcome.approval, { ...more, token })
    : { ...outcome, ...more, token };
}
