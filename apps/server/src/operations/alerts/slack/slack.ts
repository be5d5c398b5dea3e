import { groupBy } from '@lockstep/model';
import type { AuditEvent } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { AuditRepository } from '../../../audit/index.js';
import { AlertRepository } from '../../../devices/index.js';
import { Database, PublicAddress, ServerConfig, type SlackSettings } from '../../../platform/index.js';
import { CursorRepository, type Claim, type Cursor } from '../cursor.repository.js';
import { post, type Backlog, type Failure, type Queue } from '../queue.js';
import { SilenceWatch } from '../silence-watch.js';
import { consoleLink, requestPath, WaitingRequests } from '../waiting-requests.js';
import { LINES_SHOWN, testMessage, topicMessage, type SlackMessage } from './message.js';
import { NoticeRepository } from './notice.repository.js';
import { afterAlert, deviceName, sendAt, type Gathering, type Notice } from './notices.js';

/** Slack takes one message a second. */
const PAUSE_MS = 1000;
const READ_AT_ONCE = 1000;
/** A refusal that only a person can mend is tried again this seldom. */
const REFUSED_MS = 300_000;
/** The audit events after which nothing about their subject is worth telling. */
const CLOSING = /^(exception\.(?!requested|drafted)|approval\.(?!requested)|device\.(revoked|retired)$)/;

const FIXES: Record<number, string> = {
  400: 'Check that LOCKSTEP_SLACK_WEBHOOK_URL is an incoming webhook.',
  403: "Ask the workspace's administrator to let the app post, or set LOCKSTEP_SLACK_WEBHOOK_URL to a new webhook.",
  404: 'The webhook or its channel is gone. Set LOCKSTEP_SLACK_WEBHOOK_URL to a new one.',
  410: 'Unarchive the channel, or set LOCKSTEP_SLACK_WEBHOOK_URL to a webhook for another.',
};

/** Folds alerts and requests into notices, and posts each topic's when it is ready. */
@Injectable()
export class Slack {
  constructor(
    private readonly config: ServerConfig,
    private readonly database: Database,
    private readonly audit: AuditRepository,
    private readonly alerts: AlertRepository,
    private readonly requests: WaitingRequests,
    private readonly notices: NoticeRepository,
    private readonly cursors: CursorRepository,
    private readonly watch: SilenceWatch,
    private readonly address: PublicAddress,
  ) {}

  queue(settings: SlackSettings): Queue {
    return {
      name: 'slack',
      pauseMs: PAUSE_MS,
      hasWork: async ({ lastAlert, lastEvent }) =>
        (await this.alerts.after(lastAlert, 1)).length > 0 ||
        (await this.audit.head()).id > lastEvent ||
        (await this.ready(new Date())).length > 0,
      deliver: (claim, stopping) => this.deliver(claim, settings, stopping),
      backlog: (cursor) => this.backlog(cursor),
    };
  }

  test({ url }: SlackSettings, actor: string): Promise<Failure | null> {
    return postMessage(url, testMessage(actor, consoleLink(this.address, '/')));
  }

  private async deliver(
    claim: Claim,
    settings: SlackSettings,
    stopping: AbortSignal,
  ): Promise<Failure | null> {
    // After an outage, silences must be postponed before any is taken for due.
    await this.watch.notePresence();
    // What is still unread may belong in the message, or withdraw it.
    if (!(await this.read(claim, settings))) return null;
    const now = new Date();
    const [gathering] = await this.ready(now);
    if (!gathering) return null;
    const { topic, count } = gathering;
    const lines = await this.notices.lines(topic, now, LINES_SHOWN);
    const message = topicMessage(topic, count, lines, (path) => consoleLink(this.address, path));
    // Blocks that were refused as malformed would be refused for ever, and hold up every later message.
    if (claim.problem?.includes('HTTP 400')) delete message.blocks;
    const failure = await postMessage(settings.url, message, stopping);
    if (failure) return failure;
    await this.database.transaction(async () => {
      if (await this.cursors.advance(claim, {}, { delivered: true })) await this.notices.markTold(topic, now);
    });
    return null;
  }

  /** Folds the next alerts and audit events into the notices. False if more are left, or the claim is lost. */
  private async read(claim: Claim, { silentMs }: SlackSettings): Promise<boolean> {
    // A device's revocation must come after all its alerts, or one of them would leave a notice behind.
    const unread = await this.audit.after(claim.lastEvent, READ_AT_ONCE);
    const alerts = await this.alerts.after(claim.lastAlert, READ_AT_ONCE);
    const events = alerts.length < READ_AT_ONCE ? unread : [];
    const position = {
      lastAlert: alerts.at(-1)?.id ?? claim.lastAlert,
      lastEvent: events.at(-1)?.id ?? claim.lastEvent,
    };
    const subjects = [...alerts.map(({ data }) => data.device), ...events.map(({ subject }) => subject)];
    return this.database.transaction(async () => {
      if (!(await this.cursors.advance(claim, position, { delivered: false }))) return false;
      const bySubject: Map<string, Notice[]> = groupBy(
        await this.notices.about(subjects),
        ({ subject }) => subject,
      );
      const [now, silenceMs] = [Date.now(), Math.max(0, silentMs - this.config.silentMs)];
      for (const alert of alerts) {
        const { device } = alert.data;
        bySubject.set(device, afterAlert(bySubject.get(device) ?? [], alert, now, silenceMs));
      }
      for (const event of events) {
        const notice = await this.noticeOf(event, now);
        if (notice) bySubject.set(event.subject, [notice]);
        else if (CLOSING.test(event.action)) bySubject.delete(event.subject);
      }
      await this.notices.replace(subjects, [...bySubject.values()].flat());
      return alerts.length < READ_AT_ONCE && events.length < READ_AT_ONCE;
    });
  }

  private async noticeOf(event: AuditEvent, now: number): Promise<Notice | undefined> {
    const request = await this.requests.of(event);
    if (!request) return undefined;
    const { who, what, reason } = request;
    const topic = event.action === 'exception.requested' ? 'exception' : 'approval';
    const line = {
      name: topic === 'exception' ? `${who} on ${deviceName(request)}` : who,
      text: reason ? `${what}. Reason: ${reason}` : what,
      path: requestPath(event),
    };
    return { subject: event.subject, topic, dueAt: new Date(now), toldAt: null, line };
  }

  private async ready(now: Date): Promise<Gathering[]> {
    return (await this.notices.gatherings(now)).filter((gathering) => sendAt(gathering) <= Number(now));
  }

  /** Notices that are still being gathered are not late, so they do not count. */
  private async backlog({ lastAlert }: Cursor): Promise<Backlog> {
    const [ready, [unread]] = [await this.ready(new Date()), await this.alerts.after(lastAlert, 1)];
    const times = [...ready.map(sendAt), ...(unread ? [Number(unread.raisedAt)] : [])];
    return {
      pending: ready.reduce((sum, { count }) => sum + count, await this.alerts.countAfter(lastAlert)),
      since: times.length > 0 ? new Date(Math.min(...times)) : null,
    };
  }
}

async function postMessage(url: URL, message: SlackMessage, signal?: AbortSignal): Promise<Failure | null> {
  const failure = await post(url, { body: JSON.stringify(message) }, signal);
  const fix = failure?.status && FIXES[failure.status];
  if (!fix) return failure;
  // The next attempt leaves the blocks out, so it is not the same request again.
  const waitMs = failure.status === 400 && message.blocks ? 0 : REFUSED_MS;
  return { problem: `${failure.problem} ${fix}`, waitMs: Math.max(waitMs, failure.waitMs) };
}
