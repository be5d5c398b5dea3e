import type { Device } from '@lockstep/protocol';
import type { LockName } from '@lockstep/model';

/** What each lock promises, in a few words. */
export const LOCK_PROMISES: Record<LockName, string> = {
  sandbox: 'Commands and extensions are sandboxed',
  domains: 'Only the listed hosts',
  readPaths: 'Denied paths stay shut',
  failIfUnavailable: 'No sandbox, no command',
};

export function runtimeLabel(runtime: string): string {
  return runtime === 'claude-code' ? 'Claude Code' : runtime;
}

/** The state of a device that is out of service, or whose reports are turned away. */
export function endOf({
  revokedAt,
  retiredAt,
  clone,
  pool,
}: Device): 'ephemeral' | 'cloned' | 'retired' | 'revoked' | null {
  if (pool) return 'ephemeral';
  if (clone) return 'cloned';
  if (retiredAt) return 'retired';
  return revokedAt ? 'revoked' : null;
}
