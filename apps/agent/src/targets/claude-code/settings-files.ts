// Reads the settings files that the client loads for an account, and for a session in a project.
import type { Scope } from '@lockstep/model';
import { parseSettingsFile, type ProjectSnapshot, type SettingsSource } from '@lockstep/targets';
import type { Account } from '../../host/accounts.js';
import { under, type Files } from '../../host/files.js';
import type { System } from './systems/system.js';

export function readSource(files: Files, scope: Scope, file: string): SettingsSource {
  const found = files.read(file);
  if (found.state === 'read') return { scope, file, ...parseSettingsFile(found.bytes) };
  // An unreadable file is `unscanned`. That the client cannot read it either would only be a guess.
  return found.state === 'absent' ? { scope, file, ...found } : { scope, file, ...found, state: 'unscanned' };
}

export function ownSources(files: Files, system: System, account: Account): SettingsSource[] {
  return [
    readSource(files, 'user', under(account.home, '.claude/settings.json')),
    { ...readSource(files, 'managed', under(account.home, '.claude/remote-settings.json')), kind: 'remote' },
    ...system.accountPolicy(files, account),
  ];
}

export function projectSources(files: Files, folder: string, home: string): SettingsSource[] {
  const local = readSource(files, 'local', under(folder, '.claude/settings.local.json'));
  // In the home folder, the project's file is the user's own.
  if (files.find(folder).path === files.find(home).path) return [local];
  return [readSource(files, 'project', under(folder, '.claude/settings.json')), local];
}

export function scanProject(files: Files, folder: string, trusted: boolean, home: string): ProjectSnapshot {
  return { folder, trusted, sources: projectSources(files, folder, home) };
}
