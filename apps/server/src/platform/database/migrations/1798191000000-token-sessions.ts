import type { MigrationInterface, QueryRunner } from 'typeorm';

export class TokenSessions1798191000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE tokens ADD COLUMN parent_hash text');
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Token sessions are not reverted: restore a backup instead.'));
  }
}
