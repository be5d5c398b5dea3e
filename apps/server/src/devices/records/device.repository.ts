import { ungroupFindings, type Finding, type FindingGroup, type Survey, type Verdict } from '@lockstep/model';
import type { DeviceSort } from '@lockstep/protocol';
import type { Incident, Machine } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Any, type SelectQueryBuilder } from 'typeorm';
import { Database, selectionOf } from '../../platform/index.js';
import { narrow, type Condition } from './device-filter.js';
import { PLACE_COLUMNS, selectPlaces, type Place } from './device-order.js';
import { DeviceRow, DeviceStateRow, type DeviceRecord } from './device.entity.js';
import { LOCK_SUMMARY, parametersOf, VERDICT, type Circumstances } from './state-columns.js';

/** All that a device's lease depends on. */
export type DeviceLeaseFields = Pick<DeviceRow, 'id' | 'labels' | 'revokedAt' | 'proofRequestedAt'>;

export type Bearer = Pick<DeviceRow, 'id' | 'credentialHash' | 'revokedAt'>;

/** All that is needed to judge a document that a device signed. */
export type Sender = Pick<DeviceRow, 'id' | 'publicKey' | 'enrolledAt' | 'revokedAt' | 'cloneReason'>;

export interface DeviceGroup {
  verdict: Exclude<Verdict, 'unmanaged'>;
  /** Their lock summary; null when they are not heard from. */
  locks: string | null;
  revoked: boolean;
  retired: boolean;
  simulated: boolean;
  count: number;
}

type NewDevice = Machine &
  Pick<
    DeviceRow,
    | 'id'
    | 'keyId'
    | 'publicKey'
    | 'credentialHash'
    | 'credentialCounter'
    | 'enrollmentId'
    | 'labels'
    | 'enrolledAt'
    | 'ephemeral'
    | 'marks'
  >;

const LEASE_FIELDS =
  'SELECT id, labels, revoked_at AS "revokedAt", proof_requested_at AS "proofRequestedAt" FROM devices';

@Injectable()
export class DeviceRepository {
  constructor(private readonly database: Database) {}

  find(id: string): Promise<DeviceRecord | null> {
    return this.database.manager.findOneBy(DeviceRow, { id });
  }

  /** Holds the row until the transaction ends. */
  async lock(where: { id: string } | { keyId: string }): Promise<DeviceRecord | null> {
    const lock = { mode: 'pessimistic_write' } as const;
    const held = await this.database.manager.findOne(DeviceRow, { select: { id: true }, where, lock });
    // A statement that waited for the row still sees other tables as they were before the wait.
    return held && this.find(held.id);
  }

  /**
   * `lock` for a batch. Every replica takes the rows in one order, so none can deadlock with another, and rows that
   * only refer to these devices can still be written.
   */
  async lockAll(ids: string[]): Promise<Map<string, DeviceRecord>> {
    const { manager } = this.database;
    await manager.query('SELECT FROM devices WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE', [ids]);
    const devices = await manager.query<DeviceRecord[]>(
      `SELECT ${selectionOf(manager.dataSource.getMetadata(DeviceRow), 'device')} FROM devices device WHERE id = ANY($1)`,
      [ids],
    );
    return new Map(devices.map((device) => [device.id, device]));
  }

  async incidentsOf(ids: string[]): Promise<Map<string, Incident[]>> {
    if (ids.length === 0) return new Map();
    const states = await this.database.manager.find(DeviceStateRow, {
      select: { deviceId: true, incidents: true },
      where: { deviceId: Any(ids) },
    });
    return new Map(states.map(({ deviceId, incidents }) => [deviceId, incidents]));
  }

  async evidence(id: string): Promise<{ findings: Finding[]; survey: Survey | null; incidents: Incident[] }> {
    const state = await this.database.manager.findOneBy(DeviceStateRow, { deviceId: id });
    const { findings = [], survey = null, incidents = [] } = state ?? {};
    return { findings: ungroupFindings(findings as FindingGroup[]), survey, incidents };
  }

  /** `firsts` are devices' first reports. The others give only what changes. */
  async putStates(firsts: DeviceStateRow[], others: Partial<DeviceStateRow>[]): Promise<void> {
    await this.database.insertAll(DeviceStateRow, firsts);
    await this.database.updateAll(DeviceStateRow, others);
  }

  // Every poll runs this and `leaseFields`, so both skip the query builder.
  bearers(hashes: string[]): Promise<Bearer[]> {
    return this.database.manager.query(
      `SELECT id, credential_hash AS "credentialHash", revoked_at AS "revokedAt" FROM devices
       WHERE credential_hash = ANY($1)`,
      [hashes],
    );
  }

  leaseFields(ids: string[]): Promise<DeviceLeaseFields[]> {
    return this.database.manager.query(`${LEASE_FIELDS} WHERE id = ANY($1)`, [ids]);
  }

  async senders(ids: string[]): Promise<Map<string, Sender>> {
    const senders = await this.database.manager.query<Sender[]>(
      `SELECT id, public_key AS "publicKey", enrolled_at AS "enrolledAt", revoked_at AS "revokedAt",
         clone_reason AS "cloneReason" FROM devices WHERE id = ANY($1)`,
      [ids],
    );
    return new Map(senders.map((sender) => [sender.id, sender]));
  }

  /** Sorts the devices' places alone. `at` then fetches one page of rows, so that a deep page stays cheap. */
  places(
    conditions: Condition[],
    sort: DeviceSort,
    after: Place | undefined,
    take: number,
  ): Promise<Place[]> {
    const query = this.where(conditions).limit(take);
    selectPlaces(query, sort, after);
    return query.getRawMany<Place>();
  }

  /** `places`, and how many devices pass on all pages. Counting reads every device, so one pass serves both. */
  async countedPlaces(
    conditions: Condition[],
    sort: DeviceSort,
    after: Place | undefined,
    take: number,
  ): Promise<{ places: Place[]; total: number }> {
    const passing = this.where(conditions).select(PLACE_COLUMNS).addSelect('count(*) OVER ()', 'total');
    const places = await this.database.scan(() => {
      const query = this.database.manager
        .createQueryBuilder()
        .from(`(${passing.getQuery()})`, 'device')
        .setParameters(passing.getParameters())
        .limit(take);
      selectPlaces(query, sort, after);
      return query.addSelect('device.total', 'total').getRawMany<Place & { total: number }>();
    });
    // Past the end, no row carries the count.
    return { places, total: places[0]?.total ?? (after ? await this.where(conditions).getCount() : 0) };
  }

  /** In the order given. */
  async at(places: Place[]): Promise<DeviceRecord[]> {
    const positions = places.map(({ position }) => position);
    const found = await this.database.manager.findBy(DeviceRow, { position: Any(positions) });
    const byPosition = new Map(found.map((device) => [device.position, device]));
    return positions.flatMap((position) => byPosition.get(position) ?? []);
  }

  /** The fleet in groups of devices that are shown alike, by the filters' own rules. */
  groups(circumstances: Circumstances): Promise<DeviceGroup[]> {
    const count = (): Promise<DeviceGroup[]> =>
      this.where([['NOT device.ephemeral', {}]])
        .select(VERDICT, 'verdict')
        .addSelect(LOCK_SUMMARY, 'locks')
        .addSelect('device.revoked_at IS NOT NULL', 'revoked')
        .addSelect('device.retired_at IS NOT NULL', 'retired')
        .addSelect(`coalesce(device.labels -> 'simulated' = '"true"', false)`, 'simulated')
        .addSelect('count(*)', 'count')
        .groupBy('1, 2, 3, 4, 5')
        .setParameters(parametersOf(circumstances))
        .getRawMany<DeviceGroup>();
    return this.database.scan(count, { fewGroups: true });
  }

  async add(device: NewDevice): Promise<void> {
    await this.database.manager.insert(DeviceRow, device);
  }

  async update(id: string, change: Partial<DeviceRow>): Promise<void> {
    await this.database.manager.update(DeviceRow, { id }, change);
  }

  /** Each change has its device's `id`. */
  updateAll(changes: Partial<DeviceRow>[]): Promise<void> {
    return this.database.updateAll(DeviceRow, changes);
  }

  private where(conditions: Condition[]): SelectQueryBuilder<DeviceRow> {
    const query = this.database.manager.createQueryBuilder(DeviceRow, 'device');
    narrow(query, conditions);
    return query;
  }
}
