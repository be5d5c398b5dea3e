import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { ApiError } from '@lockstep/protocol';
import { CommandError } from '@lockstep/terminal';
import { KEPT_FILES } from '../enforce/install.js';
import type { PolicyNews, Reconciled } from '../enforce/reconcile.js';
import type { Root } from '../host/root.js';
import { Watcher } from '../host/watcher.js';
import { Pacer } from '../report/pacer.js';
import { isCloneFlag } from '../report/send.js';
import { copiedMachineMessage, nameOf } from '../report/verdict.js';
import { Round } from '../round/round.js';
import { STATE } from '../state/files.js';
import { readLedger } from '../state/ledger.js';
import { ExceptionWatch } from './exception-watch.js';
import { onWake, freeMemoryWhenQuiet } from './idle.js';
import { log } from './log.js';
import { onMountChange } from './mount-watch.js';
import { Backoff, SerialTask } from './pacing.js';
import { ProofSchedule } from './proof-schedule.js';
import { ProxyWatch } from './proxy-watch.js';
import { ScanWatch } from './scan-watch.js';
import type { ThreadWatch } from './thread-watch.js';

/** Many proxies drop a connection that is quiet for a minute. */
const POLL_SECONDS = 50;
/** Catches what no file watch shows: a new client or account, a sandbox that stopped working, the hourly report. */
const RECHECK_MS = 5 * 60_000;

/** Follows the server, keeps the agent's files, and reports. Repairs never wait for a scan or for the network. */
export class Daemon {
  private readonly stopping = new AbortController();
  private readonly watcher = new Watcher(() => this.repair.request());
  private readonly repair = this.task(() => this.round.install());
  private readonly report = this.task(() => this.assessAndQueue());
  private readonly deliver = this.task(() => this.send());
  private readonly prove = this.task(() => this.proofs.proveIfDue(() => this.round.state));
  private readonly pacer = new Pacer(() => this.report.request());
  private polling = new AbortController();
  private lastFault = '';
  private flagged = false;
  private readonly resending = new Backoff();
  private resend: NodeJS.Timeout | undefined;
  private threads: ThreadWatch | undefined;

  private readonly round: Round;
  private readonly scans: ScanWatch;
  private readonly proofs: ProofSchedule;
  private readonly exceptions: ExceptionWatch;

  constructor(private readonly root: Root) {
    this.round = new Round(root, {
      // On Windows a watched folder is held open, and its owner could not rename those above it.
      scan: { watch: process.platform !== 'win32', signal: this.stopping.signal },
      beforeInstall: (news) => this.beforeInstall(news),
      afterInstall: (state, before, news) => this.afterInstall(state, before, news),
      afterScan: (scan) => this.scans.follow(scan),
    });
    this.exceptions = new ExceptionWatch(
      root,
      this.stopping.signal,
      () => this.repair.request(),
      (error) => this.fail(error),
    );
    this.scans = new ScanWatch(root, () => this.report.request());
    this.proofs = new ProofSchedule(root, this.stopping.signal, () => this.report.request());
  }

  /** Resolves after `stop`, or once the agent is uninstalled. */
  async run(): Promise<void> {
    const recheck = setInterval(() => {
      this.scans.renew();
      this.repair.request();
    }, RECHECK_MS);
    const { ThreadWatch } = await import('./thread-watch.js');
    const { SpoolWatch } = await import('./spool-watch.js');
    const spool = new SpoolWatch(this.root, (error) => this.fail(error));
    this.threads = new ThreadWatch(
      this.root,
      (error) => this.fail(error),
      () => this.report.request(),
    );
    const endWakeWatch = onWake(() => {
      this.polling.abort();
      this.repair.request();
    });
    const endMountWatch = onMountChange(this.root, () => this.report.request());
    await this.follow();
    endMountWatch();
    endWakeWatch();
    await Promise.all([spool.stop(), this.threads.stop()]);
    clearInterval(recheck);
    for (const task of [this.repair, this.report, this.prove, this.deliver]) await task.idle();
    await this.exceptions.stop();
    this.watcher.close();
    this.scans.close();
  }

  stop(): void {
    this.stopping.abort();
    this.polling.abort();
  }

  private async follow(): Promise<void> {
    const backoff = new Backoff();
    const proxies = new ProxyWatch(this.root, this.stopping.signal);
    while (!this.stopping.signal.aborted) {
      const { signal } = (this.polling = new AbortController());
      let askedMs: number | undefined;
      try {
        if (await this.pollOnce(signal)) {
          backoff.reset();
          continue;
        }
      } catch (error) {
        this.fail(error);
        if (error instanceof ApiError) askedMs = error.details.retryAfterMs;
        await proxies.after(error).catch((fault: unknown) => this.fail(fault));
      }
      await delay(backoff.next(askedMs), undefined, { signal }).catch(() => undefined);
    }
  }

  /** Whether to poll again at once. Not after an instant answer that changed nothing, which would make it spin. */
  private async pollOnce(signal: AbortSignal): Promise<boolean> {
    const { ledger } = await this.round.current();
    const started = performance.now();
    // After a failure the poll does not wait, so that the daemon learns at once that it is over and sends its queue.
    const hadTrouble = this.lastFault !== '' || ledger.refusal !== null || ledger.revoked;
    const pulled = await this.round.pull(hadTrouble ? 0 : POLL_SECONDS, signal).catch((error: unknown) => {
      if (error !== signal.reason) throw error;
    });
    if (!pulled) return true;
    const { news, state } = pulled;
    if (news.kind === 'retired') {
      log('info', 'retired', 'This ephemeral device has synced once and retired. Its policy is still kept.');
      if (!signal.aborted) await once(signal, 'abort');
      return true;
    }
    const asked = this.proofs.hasNewRequest();
    if (asked) this.report.request();
    if (news.kind !== 'nothing-new') return state.advanced;
    if (news.merged) this.threads?.mergeAnnounced();
    this.deliver.request();
    return asked || hadTrouble || performance.now() - started > (POLL_SECONDS * 1000) / 10;
  }

  private beforeInstall(news: PolicyNews | undefined): void {
    // The watch starts first, so that a change during the installation is not missed. An offer need not wait for it:
    // a repair came before the first poll, and another follows any change to a watched folder.
    if (news?.kind !== 'offer')
      this.watcher.watch(
        [...KEPT_FILES, STATE.identity, STATE.privateTrust].map((path) => this.root.entry(path)),
      );
    if (!news) return;
    if (this.lastFault !== '') log('info', 'connected', 'The server answers again.');
    this.lastFault = '';
  }

  /** Logs what changed, and asks for a report if one may be due. */
  private afterInstall(state: Reconciled, before: Reconciled | null, news: PolicyNews | undefined): void {
    // Enrolled again: the open poll is to another server, or as another device.
    const { device, server } = before?.identity ?? state.identity;
    if (device !== state.identity.device || server !== state.identity.server) this.polling.abort();

    // Only now is a new enrolment in the public files, from which other commands learn of it.
    if (!before) log('info', 'started', `Following ${server} as device ${device}.`);
    for (const { kind, message } of state.incidents) log('warn', kind, message);
    if (state.ledger.revoked && !before?.ledger.revoked)
      log('warn', 'revoked', 'This device is revoked. Its policy stays.');
    if (state.ledger.changedMarks && !before?.ledger.changedMarks)
      log('warn', 'machine-changed', copiedMachineMessage(state.ledger.changedMarks));
    const policy = state.trust?.grant?.policy;
    const wasInstalled =
      !before?.ledger.fault && JSON.stringify(policy) === JSON.stringify(before?.trust?.grant?.policy);
    if (policy && !state.ledger.fault && !wasInstalled) {
      log('info', 'installed', `${nameOf(policy)} is installed.`);
    }
    if (this.exceptions.follow(state.trust)) this.report.request();
    if (news?.kind !== 'nothing-new' || before?.ledger.refusal || state.incidents.length > 0)
      this.report.request();
  }

  private async assessAndQueue(): Promise<void> {
    if (this.round.state) {
      const reuse = await this.scans.nextTurn(this.stopping.signal);
      await this.round.scanAndQueue({ always: false, pacer: this.pacer }, reuse);
    }
    if (!this.round.state?.ledger.revoked) this.deliver.request();
    this.prove.request();
  }

  /** While the server flags the device as a clone, polls go on, and the queue is sent again after each. */
  private async send(): Promise<void> {
    clearTimeout(this.resend);
    try {
      await this.sendQueue();
      this.resending.reset();
      this.flagged = false;
      if (!this.round.state?.ledger.retired && readLedger(this.root).retired) this.polling.abort();
    } catch (error) {
      // The open poll may be with a healthy replica. Without this timer, the next try would wait for that poll's end.
      if (error instanceof ApiError && (error.details.status ?? 500) >= 500)
        this.resend = setTimeout(() => this.deliver.request(), this.resending.next()).unref();
      if (!isCloneFlag(error)) throw error;
      if (!this.flagged) log('warn', error.code, error.message);
      this.flagged = true;
    }
  }

  /** Waits and tries again for as long as the server answers with `Retry-After`. */
  private async sendQueue(): Promise<void> {
    const { signal } = this.stopping;
    for (const backoff = new Backoff(); !signal.aborted;) {
      try {
        return await this.round.send({ signal });
      } catch (error) {
        if (!(error instanceof ApiError) || error.details.retryAfterMs === undefined) throw error;
        this.fail(error);
        await delay(backoff.next(error.details.retryAfterMs), undefined, { signal }).catch(() => undefined);
      }
    }
  }

  private task(work: () => Promise<unknown>): SerialTask {
    return new SerialTask(
      async () => (this.stopping.signal.aborted ? undefined : work().finally(freeMemoryWhenQuiet)),
      (error) => this.fail(error),
    );
  }

  private fail(error: unknown): void {
    if (this.stopping.signal.aborted) return;
    if (error instanceof CommandError && error.code === 'not-enrolled') {
      log('info', 'uninstalled', 'Lockstep was uninstalled.');
      return this.stop();
    }
    const { code = 'internal', message } = error as NodeJS.ErrnoException;
    if (!(error instanceof ApiError)) return log('error', code, message);
    // An outage is logged once, not at each retry.
    if (message !== this.lastFault) log('warn', code, `${message} The policy stays; retrying.`);
    this.lastFault = message;
  }
}
