// For `run` and the launcher, whose start must not pay for the recorder: most commands are refused nothing.
import type { Root } from '../host/root.js';
import type { ActivityEvent } from './record.js';

let recorder: Promise<typeof import('./record.js') | null> | undefined;

/** `recordActivity`, which is loaded for the first event. */
export function recordLazily(root: Root, event: ActivityEvent): void {
  // An upgrade may have replaced the agent's files under a command that runs for long.
  recorder ??= import('./record.js').catch(() => null);
  void recorder.then((loaded) => loaded?.recordActivity(root, [event]));
}

/** Resolves once the recorder has every event so far. It writes them when the process exits. */
export async function allRecorded(): Promise<void> {
  await recorder;
}
