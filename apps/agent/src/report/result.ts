// Root's last scan, kept for readers who cannot scan or cannot wait for one. Anyone may read it, so it names nobody.
import { rmSync } from 'node:fs';
import { readJson, writeAtomic } from '@lockstep/disk';
import { lockNameSchema, lockSchema, worstOfTargets } from '@lockstep/model';
import { timeSchema, type Report } from '@lockstep/trust';
import * as z from 'zod';
import type { Root } from '../host/root.js';
import { fileText, STATE, fieldPerTarget } from '../state/files.js';
import { othersCanWrite } from '../state/stored-trust.js';

const resultSchema = z.object({
  format: z.literal(1),
  scannedAt: timeSchema,
  /** The policy that the scan judged by, and the installed file as it found it. */
  digest: z.string().nullable(),
  installedHash: z.string().nullable(),
  /** Whether it found the target's file as the policy renders it. A result from before the target existed lacks it. */
  ...fieldPerTarget('Installed', () => z.boolean().default(false)),
  /** For every tool that the policy targets. */
  locks: z.record(lockNameSchema, lockSchema.omit({ reason: true })),
});
export type Result = z.infer<typeof resultSchema>;

/** The caller holds the state lock. If the write fails, the old result is removed, and the report goes ahead. */
export function recordResult(
  root: Root,
  scanned: Pick<Report, 'scannedAt' | 'policy' | 'installedHash' | 'locks' | 'runtimes'>,
): void {
  const path = root.entry(STATE.result);
  const result = resultSchema.parse({
    ...scanned,
    format: 1,
    digest: scanned.policy?.digest ?? null,
    ...fieldPerTarget('Installed', (name) => scanned.runtimes?.[name]?.file.state === 'installed'),
    locks: worstOfTargets(scanned),
  });
  try {
    writeAtomic(path, fileText(result), 0o644);
  } catch {
    try {
      rmSync(path, { force: true, recursive: true });
    } catch {
      // It goes stale by itself.
    }
  }
}

export function lastResult(root: Root): Result | null {
  const stored = readJson(root.host(STATE.result), resultSchema);
  return stored.state === 'read' && !othersCanWrite(root, STATE.result) ? stored.value : null;
}
