import { groupBy } from '@lockstep/model';
import { iso, joined, type Span } from '@lockstep/reporting';
import { Injectable } from '@nestjs/common';
import { ReportArchive } from '../../archive/index.js';
import { ExceptionRepository } from '../../exceptions/index.js';
import { Database, inMs } from '../../platform/index.js';

interface Granted extends Span {
  device: string;
  id: string;
  revokedMs: number | null;
}

const ENDS = `CASE WHEN state = 'revoked' THEN expires_at ELSE least(expires_at, ended_at) END`;

/** When exceptions let devices run a command outside the sandbox. */
@Injectable()
export class CommandExceptions {
  constructor(
    private readonly database: Database,
    private readonly exceptions: ExceptionRepository,
    private readonly archive: ReportArchive,
  ) {}

  /** In order, and cut to the period. A device that had none is left out. */
  async during(devices: readonly string[], period: Span): Promise<Map<string, Span[]>> {
    const rows = await this.database.manager.query<Granted[]>(
      `SELECT id, device_id AS device, ${inMs('approved_at')} AS "from", ${inMs(ENDS)} AS "to",
         CASE WHEN state = 'revoked' THEN ${inMs('ended_at')} END AS "revokedMs"
       FROM exceptions e WHERE device_id = ANY($1) AND kind = 'command' AND approved_at < $3 AND expires_at > $2`,
      [devices, iso(period.from), iso(period.to)],
    );
    await this.endOnceHeard(rows.filter(({ revokedMs }) => revokedMs !== null));
    const gaps = await this.exceptions.gaps(rows.map(({ id }) => id));
    const within = ({ from, to }: Span): Span[] => {
      const cut = { from: Math.max(from, period.from), to: Math.min(to, period.to) };
      return cut.from < cut.to ? [cut] : [];
    };
    return new Map(
      [...groupBy(rows, ({ device }) => device)].map(([device, own]) => [
        device,
        joined(own.flatMap((each) => openSpans(each, gaps.get(each.id))).flatMap(within)),
      ]),
    );
  }

  /** A device ends an exception by itself, unless it is revoked. Then only the device's next report shows that it heard. */
  private async endOnceHeard(revoked: Granted[]): Promise<void> {
    const dates = await this.archive.dates(
      revoked.map(({ device, revokedMs, to }) => ({ deviceId: device, from: revokedMs as number, to })),
    );
    for (const [index, granted] of revoked.entries()) {
      for (const { receivedMs } of dates[index] ?? [])
        if (receivedMs >= (granted.revokedMs as number)) granted.to = Math.min(granted.to, receivedMs);
    }
  }
}

function openSpans({ from, to }: Span, gaps: readonly { from: Date; to: Date }[] = []): Span[] {
  return [from, ...gaps.map((gap) => gap.to.getTime())].map((start, index) => ({
    from: start,
    to: Math.min(gaps[index]?.from.getTime() ?? to, to),
  }));
}
