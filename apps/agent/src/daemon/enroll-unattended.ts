// Enrolment with nobody at the keyboard.
import { existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { ApiError } from '@lockstep/protocol';
import { enroll } from '../commands/enroll/enroll.js';
import { findSettings, SETTINGS_FILE, SETTINGS_PROFILE } from '../commands/enroll/sources.js';
import type { Root } from '../host/root.js';
import { Watcher } from '../host/watcher.js';
import { recordEnrollmentAttempt } from '../state/daemon-status.js';
import { STATE } from '../state/files.js';
import { hasIdentity } from '../state/identity.js';
import { log } from './log.js';
import { Backoff } from './pacing.js';

/** The Windows registry cannot be watched, so the settings are also read this often. */
const LOOK_AGAIN_MS = 30_000;
/** A refused token stays refused, and a fleet that kept sending it would trip the server's failure limit. */
const AFTER_REFUSAL_MS = 5 * 60_000;

interface FailedAttempt {
  code: string;
  message: string;
  waitMs: number;
}

/**
 * Tries until the machine is enrolled, by this or any other process. False when it was stopped or uninstalled first.
 * The settings count only while there is no identity, so they neither move a device nor bring back a revoked one.
 */
export async function awaitEnrollment(root: Root, stop: AbortSignal): Promise<boolean> {
  const backoff = new Backoff();
  const watched = [SETTINGS_FILE, SETTINGS_PROFILE, STATE.identity, STATE.daemonLock];
  const isOver = (): boolean => stop.aborted || hasIdentity(root) || !existsSync(root.host(STATE.daemonLock));
  let changed = new AbortController();
  const watcher = new Watcher(() => changed.abort());
  let lastMessage = '';
  try {
    while (!isOver()) {
      changed = new AbortController();
      watcher.watch(watched.map((path) => root.entry(path)));
      const failure = await attempt(root, backoff, stop);
      if (!failure || isOver()) break;
      recordEnrollmentAttempt(root, failure);
      const { code, message, waitMs } = failure;
      if (message !== lastMessage) log(code === 'no-settings' ? 'info' : 'warn', code, message);
      lastMessage = message;
      await delay(waitMs, undefined, { signal: AbortSignal.any([stop, changed.signal]) }).catch(() => null);
    }
  } finally {
    watcher.close();
  }
  return !stop.aborted && hasIdentity(root);
}

async function attempt(root: Root, backoff: Backoff, signal: AbortSignal): Promise<FailedAttempt | null> {
  const found = findSettings(root);
  if (found.state === 'absent') {
    const message = `Not enrolled. Waiting for a server and a token in ${found.source}.`;
    return { code: 'no-settings', message, waitMs: LOOK_AGAIN_MS };
  }
  if (found.state === 'refused') {
    return { code: found.code, message: `Refused ${found.source}: ${found.reason}`, waitMs: LOOK_AGAIN_MS };
  }
  const { source, settings } = found;
  try {
    const { server, device } = await enroll(root, { ...settings, ifEnrolled: 'leave', signal });
    log('info', 'enrolled', `Enrolled with ${server} as device ${device}, from ${source}.`);
    return null;
  } catch (error) {
    const { code = 'internal', message } = error as NodeJS.ErrnoException;
    const isFinal = code === 'invalid-token' || code.startsWith('token-');
    const askedMs = error instanceof ApiError ? error.details.retryAfterMs : undefined;
    // A proxy's error page may repeat the request.
    const why = message.replaceAll(settings.token, '[the token]');
    return {
      code,
      message: `Not enrolled yet from ${source}. ${why} Retrying.`,
      waitMs: backoff.next(isFinal ? AFTER_REFUSAL_MS : askedMs),
    };
  }
}
