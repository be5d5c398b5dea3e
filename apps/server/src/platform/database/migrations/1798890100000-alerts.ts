import type { MigrationInterface, QueryRunner } from 'typeorm';

const UP = `
ALTER TABLE devices ADD alert_state json;

CREATE TABLE alerts (
  id bigserial PRIMARY KEY,
  key uuid NOT NULL,
  type text NOT NULL,
  at timestamptz NOT NULL,
  raised_at timestamptz NOT NULL,
  data json NOT NULL
);

CREATE TABLE silence_watch (
  id integer PRIMARY KEY,
  began_at timestamptz NOT NULL,
  up_since timestamptz NOT NULL,
  seen_at timestamptz NOT NULL
);

CREATE TABLE slack_notices (
  subject text NOT NULL,
  topic text NOT NULL,
  due_at timestamptz NOT NULL,
  told_at timestamptz,
  line json NOT NULL,
  PRIMARY KEY (subject, topic)
);
CREATE INDEX slack_notices_topic ON slack_notices (topic, told_at);
CREATE INDEX slack_notices_untold ON slack_notices (due_at) WHERE told_at IS NULL;

CREATE TABLE delivery_cursors (
  queue text PRIMARY KEY,
  last_alert bigint NOT NULL DEFAULT 0,
  last_event bigint NOT NULL DEFAULT 0,
  failures integer NOT NULL DEFAULT 0,
  problem text,
  delivered_at timestamptz,
  claim uuid,
  held_until timestamptz NOT NULL DEFAULT 'epoch'
);
INSERT INTO delivery_cursors (queue, last_event) SELECT 'webhook-audit', delivered FROM audit_webhook;
INSERT INTO delivery_cursors (queue) VALUES ('webhook-alerts');
DROP TABLE audit_webhook;
`;

const DOWN = `
CREATE TABLE audit_webhook (
  id integer PRIMARY KEY,
  delivered bigint NOT NULL,
  failures integer NOT NULL,
  claim uuid,
  held_until timestamptz NOT NULL
);
INSERT INTO audit_webhook SELECT 1, last_event, 0, NULL, 'epoch' FROM delivery_cursors WHERE queue = 'webhook-audit';
DROP TABLE delivery_cursors, slack_notices, silence_watch, alerts;
ALTER TABLE devices DROP alert_state;
`;

export class Alerts1798890100000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(UP);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(DOWN);
  }
}
