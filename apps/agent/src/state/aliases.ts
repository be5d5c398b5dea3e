// The second paths to denied files that the scans found, which the managed files deny as well. Anyone may read it.
import { join } from 'node:path';
import { readJson } from '@lockstep/disk';
import type { PolicyContent } from '@lockstep/model';
import { codexSettings, DENY_FORMS } from '@lockstep/targets';
import * as z from 'zod';
import { LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { othersCanWrite } from './stored-trust.js';

export const ALIASES_FILE = join(LAYOUT.publicFolder, 'aliases.json');

const aliasSchema = z.object({
  /** The account whose scan found it. */
  user: z.string(),
  path: z.string().startsWith('/'),
  forms: z.array(z.enum(DENY_FORMS)),
});
export type StoredAlias = z.infer<typeof aliasSchema>;

const recordSchema = z.object({ format: z.literal(1), aliases: z.array(aliasSchema) });

/** A lost or damaged record is empty. The next scan finds the same again. */
export function readAliases(root: Root): StoredAlias[] {
  const stored = readJson(root.host(ALIASES_FILE), recordSchema);
  return stored.state === 'read' && !othersCanWrite(root, ALIASES_FILE) ? stored.value.aliases : [];
}

/** The policy from which an optional target's file is rendered on this device. */
export function withStoredAliases<Content extends Pick<PolicyContent, 'settings'>>(
  root: Root,
  content: Content,
): Content {
  return { ...content, settings: codexSettings(content.settings, readAliases(root)) };
}
