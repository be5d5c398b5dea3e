import type { MigrationInterface, QueryRunner } from 'typeorm';

export class ThreadBranches1798174500000 implements MigrationInterface {
  readonly name = 'ThreadBranches1798174500000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`CREATE TABLE thread_branches (
      device_id uuid NOT NULL CONSTRAINT thread_branches_device REFERENCES devices (id),
      repository text NOT NULL,
      branch text NOT NULL,
      announced boolean NOT NULL,
      PRIMARY KEY (device_id, repository, branch)
    )`);
    await runner.query('CREATE INDEX thread_branches_branch ON thread_branches (repository, branch)');
    await runner.query(
      'CREATE INDEX thread_branches_announced ON thread_branches (device_id) WHERE announced',
    );
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE thread_branches');
  }
}
