// A round: pull the policy, install it, scan the device, and report. `sync` takes these steps once, in order. The
// daemon takes each whenever it is due, so that a repair never waits for a scan or for the network.
import type { CallOptions } from '@lockstep/protocol';
import { storeAliases } from '../enforce/aliases.js';
import { reconcile, type PolicyNews, type Reconciled } from '../enforce/reconcile.js';
import { Root } from '../host/root.js';
import { assess, type Assessment } from '../report/assess.js';
import { sendReports } from '../report/send.js';
import { writeReport, type ReportOptions } from '../report/write.js';
import { scan, type ScanOptions, type Scan } from '../scan/scan.js';
import { poll } from './poll.js';

export interface RoundOptions {
  /** For the scanner. Its `signal` also keeps a scan that was cut short from being reported. */
  scan?: ScanOptions;
  /** `news` is undefined when the installation is only a repair. */
  beforeInstall?: (news: PolicyNews | undefined) => void;
  /** `before` is null for the first installation. */
  afterInstall?: (state: Reconciled, before: Reconciled | null, news: PolicyNews | undefined) => void;
  /** Called before the scan's report is queued. */
  afterScan?: (scan: Scan) => void;
}

export class Round {
  #state: Reconciled | null = null;

  constructor(
    private readonly root: Root,
    private readonly options: RoundOptions = {},
  ) {}

  /** What the last installation left. Null before the first. */
  get state(): Reconciled | null {
    return this.#state;
  }

  /** Verifies the news, if there is any, and brings the managed files into line with the verified policy. */
  async install(news?: PolicyNews): Promise<Reconciled> {
    this.options.beforeInstall?.(news);
    const state = await reconcile(this.root, news);
    const before = this.#state;
    this.#state = state;
    this.options.afterInstall?.(state, before, news);
    return state;
  }

  /**
   * Asks the server for anything newer, waiting up to `waitSeconds` for it, and installs the answer. It throws an
   * `ApiError` when there is no answer, and the signal's reason once that is aborted.
   */
  async pull(waitSeconds: number, signal?: AbortSignal): Promise<{ news: PolicyNews; state: Reconciled }> {
    const { trust } = await this.current();
    signal?.throwIfAborted();
    const news = await poll(this.root, trust, waitSeconds, signal).finally(() => signal?.throwIfAborted());
    return { news, state: await this.install(news) };
  }

  /** Scans every account, and queues a signed report: `always`, or if anything changed or the last one is old. */
  async scanAndQueue(reporting: ReportOptions, reuse?: ScanOptions['reuse']): Promise<Assessment> {
    const { root, options } = this;
    let state = await this.current();
    let scanned = await this.scan(state, reuse);
    // A second mount that the scan found is denied first, so that the report tells of the files as they then are.
    const found = scanned.accounts.map(({ account, evaluation }) => ({
      user: account.name,
      aliases: evaluation.aliases,
    }));
    if (state.trust?.grant && (await storeAliases(root, found))) {
      state = await this.install();
      scanned = await this.scan(state, reuse);
    }
    options.afterScan?.(scanned);
    const assessment = assess(root, state.trust, scanned);
    await writeReport(root, state, assessment, reporting);
    return assessment;
  }

  private async scan({ trust }: Reconciled, reuse: ScanOptions['reuse']): Promise<Scan> {
    const scanned = await scan(this.root, trust, { ...this.options.scan, reuse });
    this.options.scan?.signal?.throwIfAborted();
    return scanned;
  }

  /** Sends the queued reports. It throws an `ApiError` when the server does not take them, and they stay queued. */
  send(options?: CallOptions): Promise<void> {
    return sendReports(this.root, options);
  }

  /** `state`, after a first installation if there has been none. */
  async current(): Promise<Reconciled> {
    return this.#state ?? this.install();
  }
}
