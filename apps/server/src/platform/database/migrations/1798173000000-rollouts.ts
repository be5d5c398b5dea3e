import type { MigrationInterface, QueryRunner } from 'typeorm';

const TABLES = `
CREATE TABLE rollouts (
  id serial PRIMARY KEY,
  state text NOT NULL,
  reason text,
  names text[] NOT NULL,
  candidates json NOT NULL,
  terms json NOT NULL,
  stage integer NOT NULL,
  author text NOT NULL,
  started_at timestamptz NOT NULL,
  soak_ends_at timestamptz,
  ended_at timestamptz
);

CREATE TABLE rollout_devices (
  rollout_id integer NOT NULL CONSTRAINT rollout_devices_rollout REFERENCES rollouts (id),
  device_id uuid NOT NULL CONSTRAINT rollout_devices_device REFERENCES devices (id),
  stage integer NOT NULL,
  moved_at timestamptz NOT NULL,
  excused json NOT NULL,
  PRIMARY KEY (rollout_id, device_id)
);

CREATE TABLE monitors (
  name text PRIMARY KEY,
  revision integer NOT NULL,
  digest text NOT NULL,
  extends text,
  match json NOT NULL,
  priority bigint NOT NULL,
  author text NOT NULL,
  published_at timestamptz NOT NULL
);
`;

export class Rollouts1798173000000 implements MigrationInterface {
  readonly name = 'Rollouts1798173000000';

  async up(runner: QueryRunner): Promise<void> {
    for (const statement of TABLES.trim().split('\n\n')) await runner.query(statement);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE monitors, rollout_devices, rollouts');
  }
}
