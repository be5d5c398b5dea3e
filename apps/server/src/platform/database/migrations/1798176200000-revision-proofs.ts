import type { MigrationInterface, QueryRunner } from 'typeorm';

const TABLE = `
CREATE TABLE revision_proofs (
  name text NOT NULL,
  revision integer NOT NULL,
  hash text NOT NULL,
  attached_at timestamptz NOT NULL,
  summary json NOT NULL,
  files json NOT NULL,
  PRIMARY KEY (name, revision, hash),
  CONSTRAINT revision_proofs_revision FOREIGN KEY (name, revision) REFERENCES revisions (name, revision)
);
`;

export class RevisionProofs1798176200000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLE);
  }

  down(): Promise<void> {
    return Promise.reject(new Error("Revisions' proofs are not reverted: restore a backup instead."));
  }
}
