import type { MigrationInterface, QueryRunner } from 'typeorm';

export class ClonesAndPools1798194963000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE enrollments ADD COLUMN ephemeral boolean NOT NULL DEFAULT false');
    await runner.query(`ALTER TABLE devices
      ADD COLUMN ephemeral boolean NOT NULL DEFAULT false,
      ADD COLUMN marks json,
      ADD COLUMN cloned_at timestamptz,
      ADD COLUMN clone_reason text,
      ADD COLUMN clone_cleared_at timestamptz`);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Clones and pools are not reverted: restore a backup instead.'));
  }
}
