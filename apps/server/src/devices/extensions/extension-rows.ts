// What the inventory keeps of a report. Every text here was written by a user, and every count by a device.
import {
  MAX_EXTENSION_TEXT,
  type Extension,
  type ExtensionState,
  type Scope,
  type Survey,
} from '@lockstep/model';
import { extensionRank } from '@lockstep/protocol';
import { sha256Hex } from '@lockstep/trust';
import { Column, Entity, ForeignKey, Index, PrimaryColumn } from 'typeorm';
import { storable } from '../../platform/index.js';
import type { DeviceRow } from '../records/device.entity.js';

/** The extensions in each device's newest report. The index alone answers the count of the whole fleet. */
@Entity('extensions')
@Index('extensions_by_name', ['name', 'kind', 'state', 'permitted', 'account', 'deviceId', 'isFirst'])
export class ExtensionRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'extensions_device' })
  deviceId!: string;
  @PrimaryColumn('integer') number!: number;
  @Column({ type: 'text', collation: 'C' }) name!: string;
  @Column({ type: 'text', collation: 'C' }) kind!: string;
  @Column({ type: 'text', collation: 'C' }) state!: ExtensionState;
  @Column('boolean') permitted!: boolean;
  @Column({ type: 'text', collation: 'C' }) account!: string;
  /** True in one of a device's rows that share the four fields before `account`. Counting these counts devices. */
  @Column('boolean', { name: 'is_first' }) isFirst!: boolean;
  @Column('text', { nullable: true }) program!: string | null;
  @Column('text', { nullable: true }) plugin!: string | null;
  @Column('text') scope!: Scope;
  @Column('text') file!: string;
}

/** For one device, so that none can hold up the reports that share its batch. The rest count as omitted. */
const MAX_ROWS = 2000;
const MAX_PATH = 4096;
const MAX_OMITTED = 1_000_000;

/** What a device's row keeps of its list. While the hash stays, so do its rows. */
export function extensionSummaryOf(
  survey: Survey | null,
): Pick<DeviceRow, 'extensionsHash' | 'extensionsOmitted'> {
  const { extensions, omittedExtensions = 0 } = survey ?? {};
  if (!extensions) return { extensionsHash: null, extensionsOmitted: null };
  const omitted = Math.max(omittedExtensions, 0) + Math.max(extensions.length - MAX_ROWS, 0);
  return {
    extensionsHash: extensions.length > 0 ? sha256Hex(JSON.stringify(extensions)).slice(0, 32) : null,
    extensionsOmitted: Math.min(omitted, MAX_OMITTED),
  };
}

export function extensionRowsOf(deviceId: string, extensions: readonly Extension[]): ExtensionRow[] {
  const seen = new Set<string>();
  const kept = extensions.toSorted((a, b) => extensionRank(a) - extensionRank(b)).slice(0, MAX_ROWS);
  return kept.map(({ name, kind, state, permitted, user, program, plugin, scope, file }, number) => {
    const common = {
      name: storable(name),
      kind: storable(kind),
      state,
      permitted: state === 'unconfined' && permitted === true,
    };
    const identity = JSON.stringify(common);
    const isFirst = !seen.has(identity);
    seen.add(identity);
    return {
      ...common,
      deviceId,
      number,
      isFirst,
      // An entry of the index must stay under 2,700 bytes.
      account: storable(user.slice(0, MAX_EXTENSION_TEXT)),
      program: program && storable(program),
      plugin: plugin === undefined ? null : storable(plugin),
      scope,
      file: storable(file.slice(0, MAX_PATH)),
    };
  });
}
