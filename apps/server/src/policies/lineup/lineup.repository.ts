import type { Labels, PolicyContent, PolicyRef } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { Database } from '../../platform/database/database.js';

@Injectable()
export class LineupRepository {
  constructor(private readonly database: Database) {}

  /** By digest. */
  async contents(revisions: readonly PolicyRef[]): Promise<Map<string, PolicyContent>> {
    const rows = await this.database.manager.query<{ digest: string; content: PolicyContent }[]>(
      `SELECT digest, content FROM revisions
       JOIN unnest($1::text[], $2::integer[]) wanted (name, revision) USING (name, revision)`,
      [revisions.map(({ name }) => name), revisions.map(({ revision }) => revision)],
    );
    return new Map(rows.map(({ digest, content }) => [digest, content]));
  }

  /** The devices that are neither revoked nor ephemeral, by their labels and the policy that they last reported. */
  deviceGroups(): Promise<{ labels: Labels; reporting: string | null; count: number }[]> {
    return this.database.manager.query(
      'SELECT labels, policy_name AS reporting, count(*) FROM devices WHERE revoked_at IS NULL AND NOT ephemeral GROUP BY 1, 2',
    );
  }
}
