import type { MigrationInterface, QueryRunner } from 'typeorm';

const TABLES = `
CREATE TABLE people (
  name text PRIMARY KEY,
  key text NOT NULL CONSTRAINT people_key UNIQUE,
  roles json NOT NULL,
  group_roles json NOT NULL,
  account text CONSTRAINT people_account UNIQUE,
  created_at timestamptz NOT NULL,
  removed_at timestamptz
);

CREATE TABLE tokens (
  id uuid PRIMARY KEY,
  hash text NOT NULL CONSTRAINT tokens_hash UNIQUE,
  person text NOT NULL CONSTRAINT tokens_person REFERENCES people (name),
  kind text NOT NULL,
  role text,
  seen_by json NOT NULL,
  created_at timestamptz NOT NULL,
  expires_at timestamptz,
  revoked_at timestamptz
);

INSERT INTO people SELECT name, name, '["admin"]', '[]', NULL, created_at, NULL FROM admin_tokens;
INSERT INTO tokens
  SELECT gen_random_uuid(), hash, name, 'first-admin', 'admin', '[]', created_at, NULL, NULL FROM admin_tokens;
DROP TABLE admin_tokens;

CREATE TABLE settings (
  name text PRIMARY KEY,
  value json NOT NULL
);

CREATE TABLE approvals (
  id uuid PRIMARY KEY,
  position serial CONSTRAINT approvals_position UNIQUE,
  kind text NOT NULL,
  request json NOT NULL,
  fingerprint text NOT NULL,
  assessment json NOT NULL,
  state text NOT NULL,
  requested_by text NOT NULL,
  barred json NOT NULL,
  requested_at timestamptz NOT NULL,
  expires_at timestamptz NOT NULL,
  decided_by text,
  decided_at timestamptz,
  comment text
);
`;

export class People1798170000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('People are not reverted: restore a backup instead.'));
  }
}
