import type { MigrationInterface, QueryRunner } from 'typeorm';

export class ReportAllowance1798900100000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE devices ADD allowance_full_ms bigint');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE devices DROP allowance_full_ms');
  }
}
