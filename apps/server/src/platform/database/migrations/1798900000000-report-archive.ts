// Touches no stored report, so it takes a moment whatever their number. The server packs them once it is running.
import type { MigrationInterface, QueryRunner } from 'typeorm';

export class ReportArchive1798900000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
CREATE TABLE report_states (
  device_id uuid NOT NULL CONSTRAINT report_states_device REFERENCES devices (id),
  hash text NOT NULL,
  state text NOT NULL,
  PRIMARY KEY (device_id, hash)
);

CREATE TABLE report_packs (
  device_id uuid NOT NULL CONSTRAINT report_packs_device REFERENCES devices (id),
  last_counter bigint NOT NULL,
  first_counter bigint NOT NULL,
  dated_ms bigint NOT NULL,
  received_ms bigint NOT NULL,
  count integer NOT NULL,
  dates bytea NOT NULL,
  state_hashes text[] NOT NULL,
  packed bytea NOT NULL,
  PRIMARY KEY (device_id, last_counter)
);
CREATE INDEX report_packs_received ON report_packs (received_ms);
-- It is compressed already.
ALTER TABLE report_packs ALTER packed SET STORAGE EXTERNAL;

ALTER TABLE device_proofs ADD reruns json;

-- Deleting a device looks for it in every table that refers to devices. These two had no index for that.
CREATE INDEX activity_shares_of_device ON activity_shares (device_id);
CREATE INDEX rollout_devices_of_device ON rollout_devices (device_id)`);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Packed reports are not unpacked: restore a backup instead.'));
  }
}
