import { Injectable } from '@nestjs/common';
import { Any, Column, Entity, Index, PrimaryColumn } from 'typeorm';
import { Database } from '../../../platform/index.js';
import type { Gathering, Line, Notice, Topic } from './notices.js';

@Entity('slack_notices')
@Index('slack_notices_topic', ['topic', 'toldAt'])
@Index('slack_notices_untold', ['dueAt'], { where: 'told_at IS NULL' })
export class NoticeRow implements Notice {
  @PrimaryColumn('text') subject!: string;
  @PrimaryColumn('text') topic!: Topic;
  @Column('timestamptz', { name: 'due_at' }) dueAt!: Date;
  @Column('timestamptz', { name: 'told_at', nullable: true }) toldAt!: Date | null;
  @Column('json') line!: Line;
}

/** On the alias `notice`, at the time `$1`. A recovery waits until its lapse has been told. */
const IS_DUE = `notice.told_at IS NULL AND notice.due_at <= $1 AND (notice.topic <> 'recovered' OR NOT EXISTS (
  SELECT FROM slack_notices lapse
  WHERE lapse.subject = notice.subject AND lapse.topic LIKE 'lapsed:%' AND lapse.told_at IS NULL))`;

@Injectable()
export class NoticeRepository {
  constructor(private readonly database: Database) {}

  about(subjects: string[]): Promise<Notice[]> {
    return this.database.manager.findBy(NoticeRow, { subject: Any(subjects) });
  }

  /** `notices` become all that there is about these subjects. */
  async replace(subjects: string[], notices: Notice[]): Promise<void> {
    await this.database.manager.delete(NoticeRow, { subject: Any(subjects) });
    await this.database.insertAll(NoticeRow, notices);
  }

  gatherings(now: Date): Promise<Gathering[]> {
    return this.database.manager.query(
      `SELECT topic, count(*), min(due_at) AS "firstAt", max(due_at) AS "lastAt",
         (SELECT max(told_at) FROM slack_notices told WHERE told.topic = notice.topic) AS "toldAt"
       FROM slack_notices notice WHERE ${IS_DUE} GROUP BY topic ORDER BY "firstAt"`,
      [now],
    );
  }

  async lines(topic: Topic, now: Date, take: number): Promise<Line[]> {
    const rows = await this.database.manager.query<{ line: Line }[]>(
      `SELECT line FROM slack_notices notice WHERE ${IS_DUE} AND topic = $2 ORDER BY due_at, subject LIMIT $3`,
      [now, topic, take],
    );
    return rows.map(({ line }) => line);
  }

  /** Once a recovery is told, the device's next lapse is news again. */
  async markTold(topic: Topic, now: Date): Promise<void> {
    await this.database.manager.query(
      `WITH told AS (UPDATE slack_notices notice SET told_at = $1 WHERE ${IS_DUE} AND topic = $2 RETURNING subject)
       DELETE FROM slack_notices
       WHERE $2 = 'recovered' AND topic LIKE 'lapsed:%' AND subject IN (SELECT subject FROM told)`,
      [now, topic],
    );
  }

  /** Time in which the server was down is no silence of a device's. */
  async postponeSilences(ms: number): Promise<void> {
    await this.database.manager.query(
      `UPDATE slack_notices SET due_at = due_at + $1 * interval '1 millisecond'
       WHERE topic = 'silent' AND told_at IS NULL`,
      [ms],
    );
  }

  /** Told lapses and silences stay until the device recovers or is revoked. */
  async prune(toldBefore: Date): Promise<void> {
    await this.database.manager.query(
      `DELETE FROM slack_notices WHERE told_at < $1 AND topic <> 'silent' AND topic NOT LIKE 'lapsed:%'`,
      [toldBefore],
    );
  }
}
