import type { Json } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { Column, Entity, PrimaryColumn } from 'typeorm';
import * as z from 'zod';
import { Database } from './database/database.js';

export interface Setting<T extends Json = Json> {
  description: string;
  schema: z.ZodType<T>;
  initial: T;
  /** Whether the two-person rule holds this change back. */
  loosens(before: T, after: T): boolean;
}

/** A switch that is off until turned on, and that protects while it is on. */
function safeguard(description: string): Setting<boolean> {
  return {
    description,
    schema: z.boolean('give on or off (true or false)'),
    initial: false,
    loosens: (before, after) => before && !after,
  };
}

/** Every setting of an installation. The routes, the commands and the audit events follow from this table. */
export const SETTINGS = {
  twoPersonRule: safeguard('A change that widens, or alters code on devices, waits for a second person'),
  requireProof: safeguard('A publish needs a sufficient proof of each changed policy that it names'),
} satisfies Record<string, Setting>;

export type SettingName = keyof typeof SETTINGS;
export type SettingValue<N extends SettingName> = (typeof SETTINGS)[N]['initial'];

/** A setting with no row has its default. */
@Entity('settings')
export class SettingRow {
  @PrimaryColumn('text') name!: string;
  @Column('json') value!: unknown;
}

@Injectable()
export class SettingRepository {
  constructor(private readonly database: Database) {}

  /** No setting changes while the caller holds the fleet's lock. */
  async get<N extends SettingName>(name: N): Promise<SettingValue<N>> {
    const [row] = await this.database.manager.query<SettingRow[]>('SELECT * FROM settings WHERE name = $1', [
      name,
    ]);
    return row ? SETTINGS[name].schema.parse(row.value) : SETTINGS[name].initial;
  }

  async put(name: SettingName, value: Json): Promise<void> {
    await this.database.manager.query(
      'INSERT INTO settings VALUES ($1, $2::text::json) ON CONFLICT (name) DO UPDATE SET value = excluded.value',
      [name, JSON.stringify(value)],
    );
  }
}
