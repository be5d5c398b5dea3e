// A launch's side of the helper. Whatever is wrong with the helper, the launch does the step itself.
import { spawn } from 'node:child_process';
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  lstatSync,
  openSync,
  readSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { resolve } from 'node:path';
import { realLocation, SHELL } from '@lockstep/runtime';
import type { InputOf, OutputOf, Step } from './steps.js';
import {
  addressFor,
  findHelper,
  WAKE_SIGNAL,
  type Address,
  type Helper,
  type Reply,
  type Request,
} from './address.js';

/** A helper that gives no sign of life for this long is ended. */
const PATIENCE_MS = 2000;
const LOOK_MS = 20;
/** A link this new is left alone: its helper may still be starting, and one that cannot start is not tried each time. */
const START_MS = 10_000;
/** A file that never has a name. Node has no name for this flag. */
const O_TMPFILE = 0o2000_0000 | constants.O_DIRECTORY;

export class Steps {
  /** The real path of `--root`. */
  readonly root: string | undefined;
  readonly #address: Address | null;
  #helper: Helper | null;

  constructor(root: string | undefined) {
    this.root = root === undefined ? undefined : realLocation(resolve(root));
    this.#address = addressFor(this.root);
    this.#helper = this.#address && findHelper(this.#address);
  }

  async do<Name extends Step>(step: Name, input: InputOf<Name>): Promise<OutputOf<Name>> {
    const reply = this.#helper && (await ask(this.#helper, { step, input, atMs: Date.now() }));
    if (reply?.output !== undefined) return reply.output as OutputOf<Name>;
    if (this.#helper && !reply) this.#dismiss(this.#helper);
    return (await import('./steps.js')).doStep(step, input);
  }

  /** Starts a helper for later launches, if there is none. It gets nothing of this process's variables or folder. */
  warmUp(): void {
    if (!this.#address || this.#helper) return;
    const { link, command } = this.#address;
    try {
      const stats = lstatSync(link, { throwIfNoEntry: false });
      if (stats && Math.abs(Date.now() - stats.mtimeMs) < START_MS) return;
      if (stats) unlinkSync(link);
      // Of launches that start at once, this fails for all but one.
      symlinkSync('starting', link);
      // The shell makes its stdin a pipe with no name, which Node cannot.
      const options = { cwd: '/', env: {}, stdio: 'ignore', detached: true } as const;
      spawn(SHELL, ['-c', ': | exec "$@" &', 'lockstep-helper', ...command], options)
        .on('error', () => undefined)
        .unref();
    } catch {
      // Later launches do their own steps too.
    }
  }

  /** It must not go on with a step that this launch now does itself, or keep the next launch waiting. */
  #dismiss({ pid, folder }: Helper): void {
    this.#helper = null;
    try {
      if (existsSync(`${folder}/stat`)) process.kill(pid, 'SIGKILL');
      if (this.#address) unlinkSync(this.#address.link);
    } catch {
      // It has just ended.
    }
  }
}

/**
 * Null if the helper has ended or hangs. Each side opens the other's descriptor through /proc, which the kernel allows
 * only to the same account, and never out of a user namespace or a Landlock domain.
 */
async function ask({ folder }: Helper, request: Request): Promise<Reply | null> {
  const opened: number[] = [];
  let wake = (): void => {};
  const onWake = (): void => wake();
  process.on(WAKE_SIGNAL, onWake);
  const timer = setInterval(onWake, LOOK_MS);
  try {
    const file = openSync('/dev/shm', O_TMPFILE | constants.O_RDWR | constants.O_EXCL, 0o600);
    opened.push(file);
    writeFileSync(file, JSON.stringify(request));
    const { ino, size: start } = fstatSync(file);
    const pipe = openSync(`${folder}/fd/0`, constants.O_WRONLY | constants.O_NONBLOCK);
    opened.push(pipe);
    writeSync(pipe, `${process.pid} ${file} ${ino}\n`);
    // Silence is counted in looks, so that time in which this process was itself stopped is not held against the helper.
    for (let [heard, silentLooks] = [0, 0]; silentLooks < PATIENCE_MS / LOOK_MS;) {
      await new Promise<void>((resolve) => (wake = resolve));
      const said = Buffer.alloc(fstatSync(file).size - start);
      readSync(file, said, 0, said.length, start);
      if (said.at(-1) === 0x0a) return JSON.parse(said.toString()) as Reply;
      if (!existsSync(`${folder}/fd/0`)) return null;
      [heard, silentLooks] = [said.length, said.length > heard ? 0 : silentLooks + 1];
    }
    return null;
  } catch {
    // With no room for the request, the helper is not at fault.
    return existsSync(`${folder}/fd/0`) ? {} : null;
  } finally {
    clearInterval(timer);
    process.off(WAKE_SIGNAL, onWake);
    opened.forEach((each) => closeSync(each));
  }
}
