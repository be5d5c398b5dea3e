import type { PolicyRef } from '@lockstep/model';
import type { Poll } from '@lockstep/protocol';
import { MAX_BYTES, nextNumber, signLease, type Lease, type Offer } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { deviceRevoked, unheardRequest, type DeviceRecord } from '../devices/index.js';
import type { LeasedExceptions } from '../exceptions/index.js';
import { KeyRing } from '../keys/index.js';
import { ApiProblem, invalidField, ServerConfig } from '../platform/index.js';
import { isSameRevision, refOf } from '../policies/index.js';
import { LeaseInputReader, type LeaseInput } from './lease-inputs.js';
import { leaseDueAt, sequenceToExceed, wouldRollBack, wouldUndo } from './lease-rules.js';
import { RestoreGaps } from './restore-gaps.js';

/** An offer, or how long there will be none unless something changes. */
export type Outcome = ({ offer: Offer } | { offer: null; quietMs: number }) & { proofRequest?: string };

export interface OfflineOffer {
  offer: Offer;
  policy: PolicyRef;
  expiresAt: string;
}

/** Leases are computed and signed on request, and never stored. */
@Injectable()
export class Leases {
  private readonly startedAt = new Date();

  constructor(
    private readonly config: ServerConfig,
    private readonly inputs: LeaseInputReader,
    private readonly keys: KeyRing,
    private readonly restores: RestoreGaps,
  ) {}

  async consider(id: string, poll: Poll): Promise<Outcome> {
    const input = await this.inputs.of(id);
    const outcome = await this.decide(id, poll, input);
    return { ...outcome, ...(input.device && unheardRequest(input.device, poll)) };
  }

  /**
   * An offer for a device with no network, complete whatever the device already holds. Null when no policy matches
   * it.
   */
  async offlineOffer(device: DeviceRecord, lifetimeMs = this.config.leaseMs): Promise<OfflineOffer | null> {
    const input = await this.inputs.of(device.id);
    if (input.device?.revokedAt) throw deviceRevoked(input.device.revokedAt);
    if (!input.device?.assigned) return null;
    const policy = refOf(input.device.assigned);
    if (this.restores.mayOutdate(input.device.assigned, device.enrolledAt)) {
      throw new ApiProblem(
        'nothing-to-export',
        `The database was restored since ${policy.name} was last published, so a lease could take this device back to an older policy. Publish ${policy.name} again from your own files, then export.`,
      );
    }

    const poll = { keySet: 0, lease: device.reported?.lease ?? null, policy: null, waitSeconds: 0 };
    const terms = {
      deviceKey: device.keyId,
      expiresAt: new Date(input.now.getTime() + lifetimeMs).toISOString(),
    };
    const offer = await this.offer(device.id, poll, policy, null, input, terms);
    return { offer, policy, expiresAt: terms.expiresAt };
  }

  private async decide(id: string, poll: Poll, input: LeaseInput): Promise<Outcome> {
    const { device, cache, now } = input;
    if (!device) throw new ApiProblem('unauthorized', 'This server no longer knows the device.');
    if (device.revokedAt) throw deviceRevoked(device.revokedAt);

    const { assigned } = device;
    const monitor = device.monitored && refOf(device.monitored);
    const quietMs =
      leaseDueAt(poll, assigned, this.keys.current.number, this.config.leaseMs, now) - now.getTime();
    // An offer from a key set older than the device's would be refused, whatever it named.
    if (quietMs === Infinity) {
      await this.restores.noteAhead(id, 'key-set', { keySet: poll.keySet });
      return { offer: null, quietMs };
    }
    const { leased } = device;
    // After a restore, each lease is replaced as soon as that undoes nothing. The device then sends a new report
    // to replace the old one in the backup, and later changes reach it.
    const isLost = this.restores.lost(poll.lease);
    const hasNews =
      this.restores.predates(poll.lease) ||
      !isSameRevision(poll.lease?.monitor ?? null, monitor) ||
      poll.lease?.exceptionStamp !== leased?.exceptionStamp;
    if (quietMs > 0 && !hasNews) return { offer: null, quietMs };
    if (isLost && wouldUndo(poll, assigned, leased)) return { offer: null, quietMs: Infinity };
    if (
      !isLost &&
      poll.policy &&
      wouldRollBack(poll, assigned, this.startedAt) &&
      !(await cache.knows(poll.policy))
    ) {
      await this.restores.noteAhead(id, 'revision', { ...poll.policy });
      return { offer: null, quietMs: Infinity };
    }
    return { offer: await this.offer(id, poll, assigned && refOf(assigned), monitor, input) };
  }

  private async offer(
    device: string,
    poll: Poll,
    policy: PolicyRef | null,
    monitor: PolicyRef | null,
    input: LeaseInput,
    terms?: Pick<Lease, 'deviceKey' | 'expiresAt'>,
  ): Promise<Offer> {
    const { version, now, cache } = input;
    const { number: keySet, bundle, signer } = this.keys.current;
    const sequence = nextNumber(Math.max(version, sequenceToExceed(poll.lease, keySet)), now);
    if (!Number.isSafeInteger(sequence))
      throw invalidField('body.lease.sequence', 'no sequence can follow it');
    const expiresAt = new Date(now.getTime() + this.config.leaseMs).toISOString();
    // After a restore, the device's copy may be signed by a key that the new key set never had.
    const sameKeys = poll.lease?.keySet === keySet;
    const unlessHeld = (wanted: PolicyRef | null, held: PolicyRef | null): Promise<string> | undefined =>
      wanted && !(sameKeys && isSameRevision(held, wanted)) ? cache.signedRevision(wanted) : undefined;
    const revision = await unlessHeld(policy, poll.policy);
    const monitored = monitor ? await unlessHeld(monitor, poll.monitored ?? null) : undefined;
    // Two large revisions would overflow the reply. The one to monitor then comes with the next lease.
    const fits = (revision?.length ?? 0) + (monitored?.length ?? 0) <= MAX_BYTES.revision;
    const lease = await signLease(
      {
        device,
        keySet,
        sequence,
        issuedAt: now.toISOString(),
        expiresAt,
        policy,
        ...(monitor && fits && { monitor }),
        ...(input.device?.leased && (await exceptionsUnder(policy, input))),
        ...terms,
      },
      signer,
    );
    return { keys: bundle, lease, revision, ...(fits && { monitored }) };
  }
}

/** A lease never carries a command exception beside a policy that takes none. */
async function exceptionsUnder(
  policy: PolicyRef | null,
  { device, cache }: LeaseInput,
): Promise<LeasedExceptions | undefined> {
  const leased = device?.leased;
  const hasCommands = leased?.exceptions?.some(({ kind }) => kind === 'command');
  if (!policy || !hasCommands || (await cache.takesCommands(policy))) return leased;
  return { ...leased, exceptions: leased?.exceptions?.filter(({ kind }) => kind !== 'command') };
}
