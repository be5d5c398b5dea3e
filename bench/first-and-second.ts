// One launch against srt: with no helper, as the first that a new helper serves, and as a later one.
import { readFileSync } from 'node:fs';
import { endHelper, helpersOf, readyHelper } from '../test/support/launch-helpers.js';
import type { Running } from '../test/support/programs.js';
import { contender, takeTurns, type Contender } from './contender.js';

const TARGETS = { first: 0.7, second: 0.25 };
const TICK_MS = 10;

interface Launches {
  name: string;
  uid: number;
  root: string;
  start: () => Running;
  srt: Contender;
  /** More to time in the same turns. */
  beside?: Contender[];
}

export async function firstAndSecond({ name, uid, root, start, srt, beside = [] }: Launches): Promise<void> {
  const helperCpuMs = (): number =>
    helpersOf(uid, root)
      .flatMap(({ pid }) =>
        readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)?.split(' ').slice(11, 15),
      )
      .reduce((sum, ticks) => sum + Number(ticks) * TICK_MS, 0);
  let helper = 0;
  const first = contender(`${name}, first`, start, {
    before: () => Promise.all(helpersOf(uid, root).map(endHelper)),
    // Its start counts as this launch's processor time, and must not slow whichever comes next.
    after: async () => (helper = (await readyHelper(uid, root)).pid),
    otherCpuMs: helperCpuMs,
  });
  const helped = (which: string): Contender =>
    contender(`${name}, ${which}`, start, {
      after: async () => {
        if ((await readyHelper(uid, root)).pid !== helper) throw new Error('The helper was replaced.');
      },
      otherCpuMs: helperCpuMs,
    });
  const [second, third] = [helped('second'), helped('third')];
  const inOrder: Contender = {
    async run(counted) {
      for (const each of [first, second, third]) await each.run(counted);
    },
    report: () => NaN,
  };
  await first.run(false);
  await takeTurns([inOrder, srt, ...beside]);

  const ms = { first: first.report(), second: second.report(), third: third.report(), srt: srt.report() };
  for (const each of beside) each.report();
  for (const which of ['first', 'second'] as const) {
    const ratio = ms[which] / ms.srt;
    console.log(`A ${which} launch against srt: ${ratio.toFixed(2)} times (target: ${TARGETS[which]})`);
    if (!(ratio <= TARGETS[which])) process.exitCode = 1;
  }
}
