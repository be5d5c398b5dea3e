import type { MigrationInterface, QueryRunner } from 'typeorm';

const UP = `
CREATE INDEX devices_labels ON devices USING gin (labels);

CREATE SEQUENCE activity_sequence;

CREATE TABLE activity_subjects (
  id bigserial PRIMARY KEY,
  target text COLLATE "C" NOT NULL,
  kind text NOT NULL,
  outcome text NOT NULL,
  first_day integer NOT NULL,
  last_day integer NOT NULL,
  devices integer NOT NULL DEFAULT 0,
  users integer NOT NULL DEFAULT 0,
  CONSTRAINT activity_subjects_name UNIQUE (target, kind, outcome)
);

CREATE TABLE activity (
  device_id uuid NOT NULL CONSTRAINT activity_device REFERENCES devices (id),
  subject_id bigint NOT NULL,
  first_at timestamptz NOT NULL,
  last_at timestamptz NOT NULL,
  sequence bigint NOT NULL,
  day integer NOT NULL,
  count integer NOT NULL,
  turn smallint NOT NULL,
  cut_short boolean NOT NULL,
  account text COLLATE "C" NOT NULL,
  extension text COLLATE "C" NOT NULL,
  PRIMARY KEY (device_id, subject_id, day, account, extension) INCLUDE (count, first_at, last_at, turn, cut_short)
);
CREATE INDEX activity_accounts ON activity (subject_id, account, day);
CREATE INDEX activity_days ON activity (day);
CREATE INDEX activity_changes ON activity (sequence);

CREATE TABLE activity_totals (
  subject_id bigint NOT NULL,
  count bigint NOT NULL,
  first_at timestamptz NOT NULL,
  last_at timestamptz NOT NULL,
  day integer NOT NULL,
  devices integer NOT NULL,
  users integer NOT NULL,
  turn smallint NOT NULL,
  cut_short boolean NOT NULL,
  PRIMARY KEY (subject_id, day)
);
CREATE INDEX activity_totals_days ON activity_totals (day);

CREATE TABLE activity_trend (
  day integer NOT NULL,
  kind text NOT NULL,
  outcome text NOT NULL,
  count bigint NOT NULL,
  PRIMARY KEY (day, kind, outcome)
);

CREATE TABLE activity_shares (
  device_id uuid NOT NULL CONSTRAINT activity_shares_device REFERENCES devices (id),
  day integer NOT NULL,
  targets integer NOT NULL,
  sessions integer NOT NULL,
  omitted integer NOT NULL,
  account text COLLATE "C" NOT NULL,
  PRIMARY KEY (day, device_id, account)
);
CREATE INDEX activity_shares_exceeded ON activity_shares (day) WHERE omitted > 0;

CREATE TABLE activity_counters (
  device_id uuid PRIMARY KEY CONSTRAINT activity_counters_device REFERENCES devices (id),
  counter bigint NOT NULL
);

CREATE TABLE activity_dismissals (target text COLLATE "C" PRIMARY KEY);

CREATE TABLE client_sessions (
  device_id uuid NOT NULL CONSTRAINT client_sessions_device REFERENCES devices (id),
  first_at timestamptz NOT NULL,
  last_at timestamptz NOT NULL,
  day integer NOT NULL,
  count integer NOT NULL,
  revision integer NOT NULL,
  account text COLLATE "C" NOT NULL,
  client text NOT NULL,
  version text NOT NULL,
  policy text NOT NULL,
  PRIMARY KEY (device_id, day, account, client, version, policy, revision)
);
CREATE INDEX client_sessions_days ON client_sessions (day);
`;

export class Activity1798890000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(UP);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Recorded activity is not dropped: restore a backup instead.'));
  }
}
