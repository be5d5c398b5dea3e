import type { MigrationInterface, QueryRunner } from 'typeorm';

const TABLES = `
ALTER TABLE devices
  ADD retired_at timestamptz,
  ADD serial text,
  ADD assigned_serial text,
  ADD owner text;

CREATE TABLE observations (
  device_id uuid NOT NULL CONSTRAINT observations_device REFERENCES devices (id),
  number integer NOT NULL,
  facts json NOT NULL,
  cover json NOT NULL,
  lease_ends_ms bigint,
  reported_ms bigint NOT NULL,
  starts_ms bigint NOT NULL,
  ends_ms bigint NOT NULL,
  PRIMARY KEY (device_id, number)
);

CREATE INDEX reports_received ON reports (received_at);

CREATE TABLE retention (
  id integer PRIMARY KEY,
  pruned_before timestamptz NOT NULL
);
INSERT INTO retention VALUES (1, 'epoch');
`;

export class Compliance1798174000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Compliance history is not reverted: restore a backup instead.'));
  }
}
