import { Column, Entity, PrimaryColumn, Unique } from 'typeorm';

@Entity('admin_tokens')
@Unique('admin_tokens_hash', ['hash'])
export class AdminTokenRow {
  @PrimaryColumn('text') name!: string;
  @Column('text') hash!: string;
  @Column('timestamptz', { name: 'created_at' }) createdAt!: Date;
}
