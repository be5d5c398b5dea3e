import type { MigrationInterface, QueryRunner } from 'typeorm';

// Free text is kept in `json` columns: unlike `text` and `jsonb`, they take any string that JSON can hold.
const TABLES = `
CREATE TABLE fleet_state (
  id integer PRIMARY KEY,
  version bigint NOT NULL
);
INSERT INTO fleet_state VALUES (1, 0);

CREATE TABLE audit_events (
  id bigserial PRIMARY KEY,
  at timestamptz NOT NULL,
  actor text NOT NULL,
  action text NOT NULL,
  subject text NOT NULL,
  details json NOT NULL
);

CREATE TABLE admin_tokens (
  name text PRIMARY KEY,
  hash text NOT NULL CONSTRAINT admin_tokens_hash UNIQUE,
  created_at timestamptz NOT NULL
);

CREATE TABLE private_keys (
  id text PRIMARY KEY,
  role text NOT NULL,
  sealed text NOT NULL,
  created_at timestamptz NOT NULL
);

CREATE TABLE key_sets (
  number bigint PRIMARY KEY,
  bundle json NOT NULL,
  root text NOT NULL,
  signing_key text NOT NULL
);

CREATE TABLE revisions (
  name text NOT NULL,
  revision integer NOT NULL,
  digest text NOT NULL,
  author text NOT NULL,
  created_at timestamptz NOT NULL,
  cause text NOT NULL,
  restored integer,
  source json NOT NULL,
  content json NOT NULL,
  signed text NOT NULL,
  PRIMARY KEY (name, revision)
);

CREATE TABLE policies (
  name text PRIMARY KEY,
  revision integer NOT NULL,
  digest text NOT NULL,
  extends text,
  match json NOT NULL,
  priority bigint NOT NULL,
  source json NOT NULL,
  published_at timestamptz NOT NULL,
  CONSTRAINT policies_revision FOREIGN KEY (name, revision) REFERENCES revisions (name, revision)
);

CREATE TABLE enrollments (
  id uuid PRIMARY KEY,
  hash text NOT NULL CONSTRAINT enrollments_hash UNIQUE,
  labels jsonb NOT NULL,
  uses integer NOT NULL,
  used integer NOT NULL,
  created_at timestamptz NOT NULL,
  expires_at timestamptz NOT NULL,
  revoked_at timestamptz,
  CONSTRAINT enrollments_uses CHECK (used <= uses)
);

CREATE TABLE devices (
  id uuid PRIMARY KEY,
  position serial CONSTRAINT devices_position UNIQUE,
  key_id text NOT NULL CONSTRAINT devices_key UNIQUE,
  public_key json NOT NULL,
  credential_hash text NOT NULL CONSTRAINT devices_credential UNIQUE,
  credential_counter bigint NOT NULL,
  enrollment_id uuid NOT NULL CONSTRAINT devices_enrollment REFERENCES enrollments (id),
  labels jsonb NOT NULL,
  hostname text NOT NULL,
  platform text NOT NULL,
  agent_version text NOT NULL,
  enrolled_at timestamptz NOT NULL,
  revoked_at timestamptz,
  report_counter bigint,
  reported_at timestamptz,
  reported json,
  reported_verdict text,
  lock_states jsonb,
  policy_name text,
  lease_expires_at timestamptz,
  change_count integer NOT NULL DEFAULT 0,
  history_until timestamptz,
  findings_hash text,
  findings json NOT NULL,
  survey json,
  incidents json NOT NULL
);

CREATE TABLE lock_changes (
  device_id uuid NOT NULL CONSTRAINT lock_changes_device REFERENCES devices (id),
  number integer NOT NULL,
  lock text NOT NULL,
  state text NOT NULL,
  basis text,
  reason text NOT NULL,
  before json,
  cause text NOT NULL,
  at timestamptz NOT NULL,
  received_at timestamptz,
  report_counter bigint,
  PRIMARY KEY (device_id, number)
);

CREATE TABLE findings (
  device_id uuid NOT NULL CONSTRAINT findings_device REFERENCES devices (id),
  number integer NOT NULL,
  account text,
  file text NOT NULL,
  scope text NOT NULL,
  key text NOT NULL,
  value text,
  effect text NOT NULL,
  lock text,
  message text NOT NULL,
  PRIMARY KEY (device_id, number)
);

CREATE TABLE reports (
  device_id uuid NOT NULL CONSTRAINT reports_device REFERENCES devices (id),
  counter bigint NOT NULL,
  made_at timestamptz NOT NULL,
  received_at timestamptz NOT NULL,
  signed text NOT NULL,
  PRIMARY KEY (device_id, counter)
);

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE EXCEPTION 'rows of % are immutable', TG_TABLE_NAME;
END $$;
CREATE TRIGGER immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON revisions EXECUTE FUNCTION refuse_change();
CREATE TRIGGER immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_events EXECUTE FUNCTION refuse_change();
`;

export class FirstSchema1798156800000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('The first schema is not reverted: drop the database instead.'));
  }
}
