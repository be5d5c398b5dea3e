import { canonicalJson, CHAIN_START } from '@lockstep/trust';
import type { MigrationInterface, QueryRunner } from 'typeorm';

// The hashed text is the event in RFC 8785 form, provided that `details` is stored in that form.
const CHAIN = `
ALTER TABLE audit_events
  ALTER id DROP DEFAULT,
  ADD previous text NOT NULL,
  ADD hash text NOT NULL;
DROP SEQUENCE audit_events_id_seq;
CREATE INDEX audit_events_at ON audit_events (at, id);

CREATE FUNCTION lock_audit_chain() RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_xact_lock(1280524628)';

CREATE FUNCTION chain_audit_event() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  head audit_events;
BEGIN
  PERFORM lock_audit_chain();
  SELECT * INTO head FROM audit_events ORDER BY id DESC LIMIT 1;
  NEW.id := coalesce(head.id, 0) + 1;
  NEW.at := coalesce(NEW.at, greatest(head.at, date_trunc('milliseconds', clock_timestamp())));
  NEW.previous := coalesce(head.hash, '${CHAIN_START}');
  NEW.hash := encode(sha256(convert_to(format(
    '{"action":%s,"actor":%s,"at":"%s","details":%s,"id":%s,"previous":"%s","subject":%s}',
    to_json(NEW.action), to_json(NEW.actor), to_char(NEW.at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'),
    NEW.details, NEW.id, NEW.previous, to_json(NEW.subject)
  ), 'UTF8')), 'hex');
  RETURN NEW;
END $$;
CREATE TRIGGER chained BEFORE INSERT ON audit_events FOR EACH ROW EXECUTE FUNCTION chain_audit_event();
CREATE TRIGGER immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_events EXECUTE FUNCTION refuse_change();

CREATE TABLE audit_queue (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  actor text NOT NULL,
  action text NOT NULL,
  subject text NOT NULL,
  details json NOT NULL
);
CREATE FUNCTION append_audit_event() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO audit_events (actor, action, subject, details) VALUES (NEW.actor, NEW.action, NEW.subject, NEW.details);
  DELETE FROM audit_queue WHERE id = NEW.id;
  RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER appended AFTER INSERT ON audit_queue DEFERRABLE INITIALLY DEFERRED
  FOR EACH ROW EXECUTE FUNCTION append_audit_event();

CREATE TABLE audit_webhook (
  id integer PRIMARY KEY,
  delivered bigint NOT NULL,
  failures integer NOT NULL,
  claim uuid,
  held_until timestamptz NOT NULL
);
INSERT INTO audit_webhook VALUES (1, 0, 0, NULL, 'epoch');
`;

export class AuditChain1798172100000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TRIGGER immutable ON audit_events');
    const earlier = await runner.manager.query<Record<string, unknown>[]>(
      'SELECT * FROM audit_events ORDER BY id',
    );
    await runner.query('DELETE FROM audit_events');
    await runner.query(CHAIN);
    for (const { at, actor, action, subject, details } of earlier) {
      await runner.query(
        'INSERT INTO audit_events (at, actor, action, subject, details) VALUES ($1, $2, $3, $4, $5)',
        [at, actor, action, subject, canonicalJson(details)],
      );
    }
  }

  down(): Promise<void> {
    return Promise.reject(new Error('The audit chain is not reverted.'));
  }
}
