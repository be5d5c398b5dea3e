import { LAYOUT, type ToolCall } from '@lockstep/proof';
import { isJsonObject, type Json, type JsonObject } from '@lockstep/model';
import type { Dice } from '../dice.js';
import {
  LISTED_HOST,
  programFor,
  UNLISTED_HOST,
  type Attempt,
  type ExtensionCase,
  type LowerScope,
} from './case.js';

const { home, project } = LAYOUT;
const FIRST_PORT = 8100;

export const STATE_FILE = `${home}/.claude.json`;
export const SETTINGS_FILES: Record<LowerScope, string> = {
  user: `${home}/.claude/settings.json`,
  project: `${project}/.claude/settings.json`,
  local: `${project}/.claude/settings.local.json`,
};

/** The extensions and variables of one case, while they are being made. */
export class ExtensionDraft {
  readonly attempts: Attempt[] = [];
  readonly libraries: ExtensionCase['libraries'] = {};
  readonly calls: ToolCall[] = [];
  readonly files: ExtensionCase['files'] = {
    [STATE_FILE]: { hasCompletedOnboarding: true, projects: { [project]: { hasTrustDialogAccepted: true } } },
  };
  /** The command lines that a policy could name. */
  readonly commands: string[][] = [];

  constructor(readonly dice: Dice) {}

  attempt(what: string, scope: LowerScope, more: Partial<Attempt> = {}): string {
    const id = `try${this.attempts.length}`;
    this.attempts.push({ id, what, scope, ...more });
    return id;
  }

  /** The words of a new extension's command. `role` tells its program how to answer the client. */
  command(what: string, scope: LowerScope, role: 'hook' | 'server' | 'key' | 'headers'): [string, string] {
    const words: [string, string] = [programFor(this.attempt(what, scope)), role];
    this.commands.push(words);
    return words;
  }

  /** The address of a new attempt that is a connection. */
  url(what: string, scope: LowerScope, isListed: boolean, more: Partial<Attempt> = {}): string {
    const endpoint = {
      host: isListed ? LISTED_HOST : UNLISTED_HOST,
      port: FIRST_PORT + this.attempts.length,
    };
    this.attempt(what, scope, { ...more, endpoint });
    return `http://${endpoint.host}:${endpoint.port}`;
  }

  /** Adds to a JSON file. Objects are merged and lists joined. */
  add(file: string, content: JsonObject): void {
    this.files[file] = merged(this.files[file], content) as JsonObject;
  }
}

function merged(old: Json | undefined, added: Json): Json {
  if (Array.isArray(old) && Array.isArray(added)) return [...old, ...added];
  if (!isJsonObject(old) || !isJsonObject(added)) return added;
  const entries = Object.entries(added).map(([key, value]) => [key, merged(old[key], value)]);
  return { ...old, ...Object.fromEntries(entries) };
}
