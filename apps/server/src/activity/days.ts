// Activity is kept by UTC day. A day is its number since 1970, which no time zone can shift.
import { Injectable } from '@nestjs/common';
import { Clock, ServerConfig } from '../platform/index.js';

export const DAY_MS = 86_400_000;
const DEFAULT_PERIOD_DAYS = 7;

export function dayOf(ms: number): number {
  return Math.floor(ms / DAY_MS);
}

/** As `2026-12-31`. */
export function dateOf(day: number): string {
  return new Date(day * DAY_MS).toISOString().slice(0, 10);
}

/** The days of which activity is kept. */
@Injectable()
export class ActivityDays {
  constructor(
    private readonly config: ServerConfig,
    private readonly clock: Clock,
  ) {}

  get retention(): number {
    return this.config.activityRetentionDays;
  }

  oldest(): number {
    return dayOf(this.clock.bounds().earliest.getTime()) - this.retention;
  }

  /** The first day of a period that runs until now. Days that only wait to be pruned are in no period. */
  first(since: string | undefined): number {
    const asked = since === undefined ? dayOf(Date.now()) - DEFAULT_PERIOD_DAYS : dayOf(Date.parse(since));
    return Math.max(asked, this.oldest());
  }
}
