// An object in a process of its own, whose methods are called by message, one at a time.
import { fork } from 'node:child_process';
import { once } from 'node:events';

type ArgumentsOf<F> = F extends (...args: infer A) => unknown ? A : never;
type ResultOf<F> = F extends (...args: never[]) => infer R ? Awaited<R> : never;

/** In the child. */
export function offer(object: object): void {
  process.on('message', (message) => {
    const [method, ...args] = message as [string, ...unknown[]];
    const result = (Reflect.get(object, method) as (...given: unknown[]) => unknown).apply(object, args);
    void Promise.resolve(result).then((value) => process.send?.([value]));
  });
  process.on('disconnect', () => process.exit());
}

export class Remote<T> {
  private readonly child;
  private readonly ended: Promise<never>;

  constructor(file: string, flags: string[] = []) {
    this.child = fork(new URL(file, import.meta.url), { execArgv: [...process.execArgv, ...flags] });
    this.ended = once(this.child, 'exit').then(() => Promise.reject(new Error(`${file} has ended.`)));
    this.ended.catch(() => {});
  }

  get pid(): number {
    return this.child.pid ?? 0;
  }

  async call<M extends keyof T>(method: M, ...args: ArgumentsOf<T[M]>): Promise<ResultOf<T[M]>> {
    this.child.send([method, ...args], () => {});
    const [[result]] = (await Promise.race([once(this.child, 'message'), this.ended])) as [[ResultOf<T[M]>]];
    return result;
  }

  stop(): void {
    this.child.kill();
  }
}
