import type { MigrationInterface } from 'typeorm';

export class Alerts1798890100000 implements MigrationInterface {
  async up(): Promise<void> {}

  async down(): Promise<void> {}
}
