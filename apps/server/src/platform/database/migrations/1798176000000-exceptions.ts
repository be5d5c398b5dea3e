import type { MigrationInterface, QueryRunner } from 'typeorm';

const TABLES = `
CREATE TABLE exceptions (
  id uuid PRIMARY KEY,
  position serial NOT NULL CONSTRAINT exceptions_position UNIQUE,
  device_id uuid NOT NULL CONSTRAINT exceptions_device REFERENCES devices (id),
  kind text NOT NULL,
  value text NOT NULL,
  opens text NOT NULL,
  notes json NOT NULL,
  reason text NOT NULL,
  seconds integer NOT NULL,
  account text NOT NULL,
  owner_then text,
  thread json,
  state text NOT NULL,
  requested_at timestamptz NOT NULL,
  approved_at timestamptz,
  approved_by text,
  expires_at timestamptz,
  ended_at timestamptz,
  decided_by text,
  comment text,
  changed bigint NOT NULL
);
CREATE INDEX exceptions_of_device ON exceptions (device_id);
CREATE INDEX exceptions_state ON exceptions (state);
`;

export class Exceptions1798176000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Exceptions are not reverted: restore a backup instead.'));
  }
}
