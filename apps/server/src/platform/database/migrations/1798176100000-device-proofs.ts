import type { MigrationInterface, QueryRunner } from 'typeorm';

const TABLES = `
ALTER TABLE devices ADD proof_requested_at timestamptz;

CREATE TABLE device_proofs (
  device_id uuid NOT NULL CONSTRAINT device_proofs_device REFERENCES devices (id),
  counter bigint NOT NULL,
  reported_at timestamptz NOT NULL,
  proofs json NOT NULL,
  PRIMARY KEY (device_id, counter)
);
`;

export class DeviceProofs1798176100000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
  }

  down(): Promise<void> {
    return Promise.reject(new Error("Devices' proofs are not reverted: restore a backup instead."));
  }
}
