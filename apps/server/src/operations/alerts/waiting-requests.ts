import { formatDuration } from '@lockstep/model';
import type { AuditEvent, WaitingRequest } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { DeviceRepository } from '../../devices/index.js';
import { PublicAddress } from '../../platform/index.js';

type ExceptionDetails = Record<'device' | 'user' | 'kind' | 'value', string> & {
  reason?: string;
  seconds?: number | null;
  insideSandbox?: true;
};

/** Null if the server does not know its own address. */
export function consoleLink(address: PublicAddress, path: string): string | null {
  const base = address.url();
  return base && base.replace(/\/$/, '') + path;
}

/** The console's page for the request that an audit event tells of. */
export function requestPath({ action, subject }: AuditEvent): string {
  if (action === 'approval.requested') return '/approvals';
  return `/approvals/exceptions?state=all&id=${encodeURIComponent(subject)}`;
}

/** Says who asks an approver for what. The audit events have it, but under ids and with no link. */
@Injectable()
export class WaitingRequests {
  constructor(
    private readonly devices: DeviceRepository,
    private readonly address: PublicAddress,
  ) {}

  /** Undefined for any other event. */
  async of(event: AuditEvent): Promise<WaitingRequest | undefined> {
    const { action, actor, details } = event;
    if (action === 'approval.requested') {
      const url = consoleLink(this.address, requestPath(event));
      return { who: actor, what: details.summary as string, reason: null, hostname: null, owner: null, url };
    }
    if (action !== 'exception.requested') return undefined;
    const { device: id, user, kind, value, reason, seconds, insideSandbox } = details as ExceptionDetails;
    const term = seconds ? ` for ${formatDuration(seconds)}` : '';
    const origin = insideSandbox ? ' (asked from inside the sandbox, so perhaps by a model)' : '';
    const device = await this.devices.find(id);
    return {
      who: user,
      what: `Open ${kind} ${value}${term}${origin}`,
      reason: reason ?? null,
      hostname: device?.hostname ?? null,
      owner: device?.owner ?? null,
      url: consoleLink(this.address, requestPath(event)),
    };
  }
}
