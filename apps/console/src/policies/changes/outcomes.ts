import type { ChangeExample, Platform } from '@lockstep/model';

export const PLATFORM_LABELS: Record<Platform, string> = {
  macos: 'macOS',
  linux: 'Linux',
  wsl: 'WSL',
  windows: 'Windows',
};

/** Each ends the sentence "It is …". */
export const OUTCOME_WORDS: Record<ChangeExample['after'], string> = {
  allowed: 'allowed',
  blocked: 'blocked',
  sandboxed: 'sandboxed',
  unsandboxed: 'unsandboxed',
  'refused-to-start': 'stopped, as the client refuses to start',
  unknown: 'not known',
};

export const PROBE_WORDS: Record<ChangeExample['kind'], string> = {
  connect: 'Connecting to',
  read: 'Reading',
  write: 'Writing',
  command: 'Running',
};

export function valueText(value: unknown): string {
  if (Array.isArray(value) && value.length > 0) return value.map(valueText).join(', ');
  return typeof value === 'string' && value !== '' ? value : JSON.stringify(value);
}
