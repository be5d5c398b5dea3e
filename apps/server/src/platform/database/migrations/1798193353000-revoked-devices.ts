import type { MigrationInterface, QueryRunner } from 'typeorm';

export class RevokedDevices1798193353000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('CREATE INDEX devices_revoked ON devices (id) WHERE revoked_at IS NOT NULL');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP INDEX devices_revoked');
  }
}
