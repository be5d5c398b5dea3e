import type { Distribution } from '@lockstep/model';
import type { Gap, SettingsSource, Stray } from '@lockstep/targets';
import type { Account } from '../../../host/accounts.js';
import type { Files } from '../../../host/files.js';
import type { ManagedFolder } from '../managed-folder.js';

export interface DevicePolicy extends ManagedFolder {
  gaps: Gap[];
}

/** A directory service seldom lists its accounts, but answers for each one that it is asked about. */
export interface Directory {
  /** By uid or by name. Those that it does not know are left out. It throws when there is no answer. */
  lookUp(keys: readonly (number | string)[]): Account[];
  /** Who has logged in lately, by uid or by name. */
  logins(files: Files): (number | string)[];
  /** The folder in which homes usually lie. */
  homes: string;
}

/** What differs between operating systems in where accounts and managed settings are kept. */
export interface System {
  /** Those that the system lists. It touches no home. */
  accounts(files: Files): Account[];
  /** For accounts that it does not list. */
  directory?: Directory;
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

export function accountNamed(system: System, files: Files, name: string): Account | undefined {
  return system.accounts(files).find((each) => each.name === name) ?? system.directory?.lookUp([name])[0];
}
