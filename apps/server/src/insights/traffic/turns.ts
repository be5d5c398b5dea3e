// Long work on the event loop takes short turns, so that polls are answered between them.
import { setImmediate } from 'node:timers/promises';
import type { Steps } from '@lockstep/policy';

const TURN_MS = 5;

export async function inTurns<Result>(steps: Steps<Result>): Promise<Result> {
  for (let ends = performance.now() + TURN_MS; ;) {
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() < ends) continue;
    await setImmediate();
    ends = performance.now() + TURN_MS;
  }
}

export function eachInTurns<Item>(items: Iterable<Item>, visit: (item: Item) => void): Promise<void> {
  function* steps(): Steps<void> {
    for (const item of items) yield visit(item);
  }
  return inTurns(steps());
}
