import type { AttachedProof, ProofBundle } from '@lockstep/protocol';
import { Column, Entity, ForeignKey, PrimaryColumn } from 'typeorm';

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
