import type { MigrationInterface } from 'typeorm';

export class CheckedApprovals1798900300000 implements MigrationInterface {
  async up(): Promise<void> {}

  async down(): Promise<void> {}
}
