// How any account's process, outside a sandbox, tells the agent of activity. Nothing here throws or waits for the agent.
import { ACTIVITY_TARGET, type ActivityKind, type ActivityOutcome } from '@lockstep/model';
import { formatDomainPattern, parseEndpoint } from '@lockstep/settings';
import type { Root } from '../host/root.js';
import { leaveNote } from './notes.js';
import { hourOf, isEmpty, subjectOf, talliedSchema, Tally, type Count, type Sessions } from './tally.js';

/** Less than an account's share, so that one command which tries many names hides nothing of the next command. */
export const MAX_SUBJECTS_PER_HOUR = 200;
const FIRST_WRITE_MS = 100;
const BETWEEN_WRITES_MS = 2000;

export interface ActivityEvent {
  kind: ActivityKind;
  /** In any spelling. An IPv6 address may have brackets. */
  host: string;
  port: number;
  outcome: ActivityOutcome;
  /** The confined extension's name, never its arguments. */
  extension?: string | null | undefined;
}

export type SessionStart = Pick<Sessions, 'client' | 'version' | 'policy'>;

/** By `--root` folder. */
const recorders = new Map<string | null, Recorder>();

/**
 * Counts the events. They are written within two seconds, and when the process exits.
 * @param omitted How many more refusals the caller saw and did not read.
 */
export function recordActivity(root: Root, events: Iterable<ActivityEvent>, omitted = 0): void {
  const [recorder, at] = [recorderFor(root), new Date().toISOString()];
  for (const event of events) recorder.count(event, at);
  if (omitted >= 1) recorder.tally.omit(Math.floor(omitted), at);
  recorder.writeSoon();
}

/** Counts the start of a client's session. A version that the server would not take counts as unknown. */
export function recordSession(root: Root, { client, version, policy }: SessionStart): void {
  const [schema, at] = [talliedSchema.shape.sessions.element, new Date().toISOString()];
  const known = schema.shape.version.safeParse(version).data ?? null;
  const row = schema.safeParse({ client, version: known, policy, count: 1, firstAt: at, lastAt: at }).data;
  if (!row) return;
  recorderFor(root).tally.add({ sessions: [row] });
  recorderFor(root).writeSoon();
}

/** Writes now. Only a process that is about to die of a signal needs to call it. */
export function flushActivity(): void {
  for (const recorder of recorders.values()) recorder.write();
}

/** `HOST:PORT` in its one spelling: lower case, punycode, no final dot. Null for what is no host and port. */
export function targetOf({ host, port }: Pick<ActivityEvent, 'host' | 'port'>): string | null {
  if (host.length > 1000) return null;
  const endpoint = parseEndpoint(
    `${host.includes(':') && !host.startsWith('[') ? `[${host}]` : host}:${port}`,
  );
  const target = endpoint && formatDomainPattern({ reach: 'exact', ...endpoint });
  return target && ACTIVITY_TARGET.test(target) ? target : null;
}

/** An extension's name without what a terminal would obey or a database refuse. */
export function nameAsText(name: string | null | undefined): string | undefined {
  return name?.slice(0, 100).replace(/\p{C}/gu, '');
}

function recorderFor(root: Root): Recorder {
  if (recorders.size === 0) process.once('exit', flushActivity);
  const recorder = recorders.get(root.folder) ?? new Recorder(root);
  recorders.set(root.folder, recorder);
  return recorder;
}

class Recorder {
  tally = new Tally();
  #share = { hour: '', subjects: new Set<string>() };
  #timer: NodeJS.Timeout | undefined;
  #writtenMs = -Infinity;

  constructor(private readonly root: Root) {}

  count({ kind, outcome, extension, ...endpoint }: ActivityEvent, at: string): void {
    const target = targetOf(endpoint);
    if (target === null) return this.tally.omit(1, at);
    const name = nameAsText(extension);
    const row: Count = {
      kind,
      target,
      outcome,
      ...(name && { extension: name }),
      count: 1,
      firstAt: at,
      lastAt: at,
    };
    if (this.#share.hour !== hourOf(at)) this.#share = { hour: hourOf(at), subjects: new Set() };
    const { subjects } = this.#share;
    if (subjects.size < MAX_SUBJECTS_PER_HOUR) subjects.add(subjectOf(row));
    if (subjects.has(subjectOf(row))) this.tally.add({ counts: [row] });
    else this.tally.omit(1, at);
  }

  writeSoon(): void {
    const waitMs = Math.max(FIRST_WRITE_MS, this.#writtenMs + BETWEEN_WRITES_MS - performance.now());
    this.#timer ??= setTimeout(() => this.write(), waitMs).unref();
  }

  write(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const { rows } = this.tally;
    // Windows has no owner of a file by which root could tell the account.
    if (isEmpty(rows) || process.platform === 'win32') return;
    this.#writtenMs = performance.now();
    try {
      leaveNote(this.root, rows);
      this.tally = new Tally();
    } catch {
      // The spool is missing or its disk is full. The rows are kept for the next write.
    }
  }
}
