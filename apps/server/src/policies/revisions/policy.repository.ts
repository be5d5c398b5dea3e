import type { PolicyContent, PolicyRef } from '@lockstep/model';
import type { PolicySource } from '@lockstep/policy';
import { Injectable } from '@nestjs/common';
import { ApiProblem, Database } from '../../platform/index.js';
import { PolicyRow, RevisionRow, type LivePolicy, type RevisionHead } from './policy.entity.js';

const HEAD = {
  name: true,
  revision: true,
  digest: true,
  author: true,
  createdAt: true,
  cause: true,
  restored: true,
  commit: true,
};
const LIVE = 'name, revision, digest, extends, match, priority, published_at AS "publishedAt"';

/** What every publish and poll needs is in plain SQL, which costs a fraction of building each query anew. */
@Injectable()
export class PolicyRepository {
  constructor(private readonly database: Database) {}

  live(): Promise<LivePolicy[]> {
    return this.database.manager.query(`SELECT ${LIVE} FROM policies ORDER BY name`);
  }

  liveWithTextHashes(): Promise<(LivePolicy & { textHash: string })[]> {
    return this.database.manager.query(
      `SELECT ${LIVE}, encode(sha256(convert_to(source::text, 'UTF8')), 'hex') AS "textHash" FROM policies`,
    );
  }

  /** Those of the names that are live, with their texts. */
  withSources(names: readonly string[]): Promise<PolicyRow[]> {
    return this.database.manager.query(
      `SELECT ${LIVE}, source FROM policies WHERE name = ANY($1) ORDER BY name`,
      [names],
    );
  }

  find(name: string): Promise<PolicyRow | null> {
    return this.database.manager.findOneBy(PolicyRow, { name });
  }

  async put(policy: PolicyRow): Promise<void> {
    await this.database.upsertAll(PolicyRow, [policy]);
  }

  async republish(name: string, source: PolicySource, publishedAt: Date): Promise<void> {
    await this.database.manager.update(PolicyRow, { name }, { source, publishedAt });
  }

  async remove(name: string): Promise<void> {
    await this.database.manager.delete(PolicyRow, { name });
  }

  /** The current revision of every live policy. */
  currentRevisions(): Promise<RevisionHead[]> {
    return this.database.manager.query(
      `SELECT name, revision, revisions.digest, author, created_at AS "createdAt", cause, restored, git_commit AS commit
       FROM policies JOIN revisions USING (name, revision)`,
    );
  }

  /** What each live policy's current revision holds. */
  currentContents(): Promise<{ digest: string; content: PolicyContent; signed: string }[]> {
    return this.database.manager.query(
      'SELECT revisions.digest, content, signed FROM policies JOIN revisions USING (name, revision)',
    );
  }

  /** What these revisions hold, by digest. */
  async contents(revisions: readonly PolicyRef[]): Promise<Map<string, PolicyContent>> {
    const rows = await this.database.manager.query<{ digest: string; content: PolicyContent }[]>(
      `SELECT digest, content FROM revisions
       JOIN unnest($1::text[], $2::integer[]) wanted (name, revision) USING (name, revision)`,
      [revisions.map(({ name }) => name), revisions.map(({ revision }) => revision)],
    );
    return new Map(rows.map(({ digest, content }) => [digest, content]));
  }

  /** What a revision holds that is known to be stored. */
  async content({ name, revision }: PolicyRef): Promise<PolicyContent> {
    const [{ content }] = await this.database.manager.query<[{ content: PolicyContent }]>(
      'SELECT content FROM revisions WHERE name = $1 AND revision = $2',
      [name, revision],
    );
    return content;
  }

  history(name: string): Promise<RevisionHead[]> {
    return this.database.manager.find(RevisionRow, {
      select: HEAD,
      where: { name },
      order: { revision: 'ASC' },
    });
  }

  revision(name: string, revision: number): Promise<RevisionRow | null> {
    return this.database.manager.findOneBy(RevisionRow, { name, revision });
  }

  async signedRevision({ name, revision }: PolicyRef): Promise<string> {
    const [{ signed }] = await this.database.manager.query<[{ signed: string }]>(
      'SELECT signed FROM revisions WHERE name = $1 AND revision = $2',
      [name, revision],
    );
    return signed;
  }

  /**
   * Whether this database made that revision. The number comes from a device, so it may be too large for the
   * column.
   */
  async knows({ name, revision, digest }: PolicyRef): Promise<boolean> {
    const found = await this.database.manager.query<unknown[]>(
      'SELECT 1 FROM revisions WHERE name = $1 AND revision = $2::bigint AND digest = $3',
      [name, revision, digest],
    );
    return found.length > 0;
  }

  /** Zero for a name that was never published. */
  async lastRevisionNumber(name: string): Promise<number> {
    const [{ last }] = await this.database.manager.query<[{ last: number | null }]>(
      'SELECT max(revision) AS last FROM revisions WHERE name = $1',
      [name],
    );
    return last ?? 0;
  }

  async addRevision(revision: RevisionRow): Promise<void> {
    await this.database.insertAll(RevisionRow, [revision]);
  }
}

export function noSuchPolicy(name: string): ApiProblem {
  return new ApiProblem('not-found', `No policy is called "${name}".`);
}

export function noSuchRevision(name: string, revision: number): ApiProblem {
  return new ApiProblem('not-found', `No policy called "${name}" has a revision ${revision}.`);
}
