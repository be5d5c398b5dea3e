import type { MigrationInterface, QueryRunner } from 'typeorm';

/** A change that already waits has no `checked`, so it is judged once more when it is next read. */
export class CheckedApprovals1798900300000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE approvals ADD COLUMN checked json');
    await runner.query('CREATE INDEX rollouts_open ON rollouts (id) WHERE ended_at IS NULL');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP INDEX rollouts_open');
    await runner.query('ALTER TABLE approvals DROP COLUMN checked');
  }
}
