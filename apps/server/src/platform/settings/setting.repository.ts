import type { Json } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { Database } from '../database/database.js';
import { SETTINGS, type SettingName, type SettingValue } from './setting-table.js';
import { SettingRow } from './setting.entity.js';

@Injectable()
export class SettingRepository {
  constructor(private readonly database: Database) {}

  /** No setting changes while the caller holds the fleet's lock. */
  async get<N extends SettingName>(name: N): Promise<SettingValue<N>> {
    const row = await this.database.manager.findOneBy(SettingRow, { name });
    return row ? SETTINGS[name].schema.parse(row.value) : SETTINGS[name].initial;
  }

  async put(name: SettingName, value: Json): Promise<void> {
    await this.database.manager.query(
      'INSERT INTO settings VALUES ($1, $2::text::json) ON CONFLICT (name) DO UPDATE SET value = excluded.value',
      [name, JSON.stringify(value)],
    );
  }
}
