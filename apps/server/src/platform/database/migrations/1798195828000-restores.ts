import type { MigrationInterface, QueryRunner } from 'typeorm';

export class Restores1798195828000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(
      'CREATE TABLE restores (id serial PRIMARY KEY, lost_after timestamptz NOT NULL, resumed_at timestamptz)',
    );
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE restores');
  }
}
