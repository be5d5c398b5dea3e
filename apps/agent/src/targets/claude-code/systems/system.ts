import type { Distribution } from '@lockstep/model';
import type { Gap, SettingsSource, Stray } from '@lockstep/targets';
import type { Account } from '../../../host/accounts.js';
import type { Files } from '../../../host/files.js';
import type { ManagedFolder } from '../managed-folder.js';

export interface DevicePolicy extends ManagedFolder {
  gaps: Gap[];
}

/** What differs between operating systems in where accounts and managed settings are kept. */
export interface System {
  accounts(files: Files): Account[];
  /** The managed sources that apply to everyone. */
  devicePolicy(files: Files): DevicePolicy;
  /** Those of one account alone, apart from the remote cache. */
  accountPolicy(files: Files, account: Account): SettingsSource[];
  /** On Windows: everyone's WSL distributions. `managed` is what `devicePolicy` found. */
  distributions?(managed: readonly SettingsSource[]): Distribution[];
}

export function straysAt(files: Files, paths: readonly string[], reason: string): Stray[] {
  return paths.filter((file) => files.find(file).stats?.isFile()).map((file) => ({ file, reason }));
}
