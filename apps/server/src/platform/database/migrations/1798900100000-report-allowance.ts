import type { MigrationInterface, QueryRunner } from 'typeorm';

export class ReportAllowance1798900100000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE devices ADD allowance_full_ms bigint');
    // Reports rewrite these rows. With room in its page a new version needs no index entry, and one that fits in a
    // page is not compressed again.
    await runner.query(`
ALTER TABLE devices SET (fillfactor = 85);
ALTER TABLE observations SET (fillfactor = 85);
ALTER TABLE device_states SET (fillfactor = 65, toast_tuple_target = 3000)`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
ALTER TABLE device_states RESET (fillfactor, toast_tuple_target);
ALTER TABLE observations RESET (fillfactor);
ALTER TABLE devices RESET (fillfactor), DROP allowance_full_ms`);
  }
}
