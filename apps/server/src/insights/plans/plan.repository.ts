import { Injectable } from '@nestjs/common';
import { Database } from '../../platform/index.js';
import type { ReportedDevice } from './forecast.js';

@Injectable()
export class PlanRepository {
  constructor(private readonly database: Database) {}

  /** What a forecast needs of each device, by its `position`. Making entities would take most of a plan's time. */
  async reported(positions: number[]): Promise<Map<number, ReportedDevice>> {
    const rows = await this.database.manager.query<(ReportedDevice & { position: number })[]>(
      `SELECT position, platform, agent_version AS "agentVersion", reported, survey
       FROM devices LEFT JOIN device_states ON device_id = id WHERE position = ANY (ARRAY(SELECT unnest($1::integer[])))`,
      [positions],
    );
    return new Map(rows.map((row) => [row.position, row]));
  }
}
