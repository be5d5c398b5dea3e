import type { PolicyRef } from '@lockstep/model';
import type { AttachedProof, ProofBundle } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { Column, Entity, ForeignKey, PrimaryColumn } from 'typeorm';
import { Database } from '../../platform/index.js';

/** A verified bundle. A revision may have several. */
@Entity('revision_proofs')
@ForeignKey('revisions', ['name', 'revision'], ['name', 'revision'], { name: 'revision_proofs_revision' })
export class RevisionProofRow {
  @PrimaryColumn('text') name!: string;
  @PrimaryColumn('integer') revision!: number;
  /** The SHA-256 of its manifest, which holds every other file's. */
  @PrimaryColumn('text') hash!: string;
  @Column('timestamptz', { name: 'attached_at' }) attachedAt!: Date;
  @Column('json') summary!: AttachedProof;
  @Column('json', { select: false }) files!: ProofBundle;
}

export type ProofHead = Omit<RevisionProofRow, 'files'>;

@Injectable()
export class RevisionProofRepository {
  constructor(private readonly database: Database) {}

  /** False when the revision has this bundle already. */
  async add(row: RevisionProofRow): Promise<boolean> {
    const { name, revision, hash } = row;
    if (await this.database.manager.existsBy(RevisionProofRow, { name, revision, hash })) return false;
    await this.database.manager.insert(RevisionProofRow, row);
    return true;
  }

  /** Oldest first. */
  ofPolicy(name: string): Promise<ProofHead[]> {
    return this.database.manager.find(RevisionProofRow, {
      where: { name },
      order: { attachedAt: 'ASC', hash: 'ASC' },
    });
  }

  async files({ name, revision, hash }: ProofHead): Promise<ProofBundle> {
    const select = { name: true, revision: true, hash: true, files: true } as const;
    return (
      await this.database.manager.findOneOrFail(RevisionProofRow, { where: { name, revision, hash }, select })
    ).files;
  }

  /** Whether any revision with this content has a proof. */
  async covers({ name, digest }: PolicyRef): Promise<boolean> {
    const rows = await this.database.manager.query<unknown[]>(
      'SELECT 1 FROM revision_proofs JOIN revisions USING (name, revision) WHERE name = $1 AND digest = $2 LIMIT 1',
      [name, digest],
    );
    return rows.length > 0;
  }
}
