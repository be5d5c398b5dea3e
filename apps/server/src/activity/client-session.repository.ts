import type { ClientSessions } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { Database } from '../platform/index.js';
import { isoTime } from './activity.repository.js';
import { ActivityDays } from './days.js';

@Injectable()
export class ClientSessionRepository {
  constructor(
    private readonly database: Database,
    private readonly days: ActivityDays,
  ) {}

  /** The latest first. */
  ofDevice(id: string, since: string | undefined, skip: number, take: number): Promise<ClientSessions[]> {
    const alike = 'account, client, version, policy, revision';
    return this.database.manager.query(
      `SELECT account AS "user", client, nullif(version, '') AS version, sum(count) AS count,
         json_build_object('name', policy, 'revision', revision) AS policy,
         ${isoTime('min(first_at)')} AS "firstAt", ${isoTime('max(last_at)')} AS "lastAt"
       FROM client_sessions WHERE device_id = $1 AND day >= $2 GROUP BY ${alike}
       ORDER BY max(last_at) DESC, account, client, version, client_sessions.policy, revision OFFSET $3 LIMIT $4`,
      [id, this.days.first(since), skip, take],
    );
  }
}
