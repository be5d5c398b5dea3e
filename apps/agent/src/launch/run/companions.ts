// What runs beside a command under `run`, outside its sandbox: its broker, and the reader of its errors.
import { BROKER_VARIABLE, type Companion, type CompanionPlace } from '@lockstep/runtime';
import { startBroker } from './broker.js';
import { keepErrorTail, type ErrorTail } from './error-tail.js';
import type { JobPlan } from './plan.js';

/** A command that was interrupted does not wait long for a reader that has stopped reading. */
const AFTER_SIGNAL_MS = 1000;
const INTERRUPTS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export class Companions {
  #errors: ErrorTail | null = null;

  constructor(private readonly plan: JobPlan) {}

  async start({ folder, writable }: CompanionPlace): Promise<Companion> {
    const { agent, caller, env, extension, tail } = this.plan;
    const own = extension ? { PATH: extension.programPath } : env;
    const [broker, errors] = await Promise.all([
      startBroker(agent, { parent: folder, project: caller.project, writable, own }),
      tail && keepErrorTail(folder, tail, env),
    ]);
    this.#errors = errors;
    return { ...errors, env: { ...errors?.env, [BROKER_VARIABLE]: broker ?? '' } };
  }

  /** Waits until the end of the command's stderr is passed on, and gives it. Null where it was not kept. */
  async lastWords(code: number): Promise<string | null> {
    if (!this.#errors) return null;
    const givenUp = new Promise<string>((resolve) => {
      const giveUp = (): void => void setTimeout(resolve, AFTER_SIGNAL_MS, '');
      if (code > 128) giveUp();
      else INTERRUPTS.forEach((signal) => process.once(signal, giveUp));
    });
    return Promise.race([this.#errors.read(), givenUp]);
  }
}
