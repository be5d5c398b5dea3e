import type { MigrationInterface, QueryRunner } from 'typeorm';

// Dropping a column frees nothing until the table is rewritten, which CLUSTER does.
const TABLES = `
CREATE TABLE device_states (
  device_id uuid PRIMARY KEY CONSTRAINT device_states_device REFERENCES devices (id) ON DELETE CASCADE,
  reported json NOT NULL,
  findings json NOT NULL,
  survey json,
  incidents json NOT NULL
);
INSERT INTO device_states SELECT id, reported, findings, survey, incidents FROM devices WHERE reported IS NOT NULL;
ALTER TABLE devices DROP reported, DROP findings, DROP survey, DROP incidents;
CLUSTER devices USING devices_position;

CREATE TABLE device_contacts (
  device_id uuid PRIMARY KEY CONSTRAINT device_contacts_device REFERENCES devices (id) ON DELETE CASCADE,
  seen_at timestamptz NOT NULL
) WITH (fillfactor = 50);
`;

export class DeviceStates1798194507000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
  }

  down(): Promise<void> {
    return Promise.reject(new Error("Devices' states are not reverted: restore a backup instead."));
  }
}
