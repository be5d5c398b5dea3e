import { Column, Entity, PrimaryColumn } from 'typeorm';

/** A setting with no row has its default. */
@Entity('settings')
export class SettingRow {
  @PrimaryColumn('text') name!: string;
  @Column('json') value!: unknown;
}
