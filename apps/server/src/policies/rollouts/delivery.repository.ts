import type { PolicyRef } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { Database } from '../../platform/index.js';

export interface Arrival {
  id: string;
  counter: number;
  /** From when the revision was there for the device until the server had this report. */
  seconds: number;
  signed: string;
}

@Injectable()
export class DeliveryRepository {
  constructor(private readonly database: Database) {}

  /** Each device's first report past its `counter` that came after the revision was there for it. */
  nextReports({ name, revision }: PolicyRef, devices: { id: string; counter: number }[]): Promise<Arrival[]> {
    return this.database.manager.query(
      `WITH made AS (SELECT created_at FROM revisions WHERE name = $1 AND revision = $2),
         rollout AS (SELECT id, ended_at FROM rollouts, made WHERE $1 = ANY(names) AND started_at = created_at)
       SELECT asked.id, report.counter, report.signed,
         CAST(extract(epoch FROM report.received_at - offered.at) AS float8) AS seconds
       FROM unnest($3::uuid[], $4::bigint[]) asked (id, counter)
       JOIN devices ON devices.id = asked.id
       CROSS JOIN made
       LEFT JOIN rollout ON true
       LEFT JOIN rollout_devices moved ON moved.rollout_id = rollout.id AND moved.device_id = asked.id
       CROSS JOIN LATERAL (SELECT greatest(enrolled_at, coalesce(moved_at, ended_at, created_at)) AS at) offered
       CROSS JOIN LATERAL (
         SELECT counter, signed, received_at FROM reports
         WHERE device_id = asked.id AND counter > asked.counter AND received_at >= offered.at
         ORDER BY counter LIMIT 1
       ) report`,
      [name, revision, devices.map(({ id }) => id), devices.map(({ counter }) => counter)],
    );
  }
}
