// Asks a scanner whether a rewritten `.claude.json` differs in anything that a scan reads. The daemon never opens the
// file itself. Starting a process costs several times what the check does, so one stays for as long as rewrites go on.
import type { ListChecked, ListJob } from './messages.js';
import { startScanner, type Scanner } from './scanner-process.js';

/** Longer than a busy client's pauses. With rewrites any rarer, a new process for each costs under 1% of a core. */
const LINGER_MS = 15_000;
/** After this a scan takes over, which can name a dead mount. */
const ANSWER_MS = 2000;

export class ListChecker {
  private scanner: Scanner | undefined;
  private timer: NodeJS.Timeout | undefined;
  private answer: (digest: string | null) => void = () => undefined;

  constructor(private readonly onIdle: () => void) {}

  /** One call at a time. Null if the list is not whole, or there was no answer in time. */
  digestOf(job: ListJob): Promise<string | null> {
    const scanner = (this.scanner ??= startScanner(
      (message) => this.answer((message as Partial<ListChecked>).digest ?? null),
      () => this.scanner === scanner && this.close(),
    ));
    this.closeAfter(ANSWER_MS);
    scanner.send(job);
    return new Promise((resolve) => {
      this.answer = (digest) => {
        if (this.scanner) this.closeAfter(LINGER_MS);
        resolve(digest);
      };
    });
  }

  close(): void {
    clearTimeout(this.timer);
    this.scanner?.kill();
    this.scanner = undefined;
    this.answer(null);
  }

  private closeAfter(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.close();
      this.onIdle();
    }, ms);
  }
}
