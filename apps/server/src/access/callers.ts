import type { Access } from '@lockstep/protocol';
import { sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { deviceRevoked } from '../devices/device-problems.js';
import { DeviceRepository } from '../devices/device.repository.js';
import { ApiProblem } from '../http/api-problem.js';
import { AdminTokenRepository } from './admin-token.repository.js';
import { LocalAccess } from './local-access.js';

/** Says who sent a bearer token. Only hashes are compared, so timing tells nothing about a token. */
@Injectable()
export class Callers {
  constructor(
    private readonly tokens: AdminTokenRepository,
    private readonly devices: DeviceRepository,
    private readonly local: LocalAccess,
  ) {}

  /** An administrator's name or a device's id. Throws unless the caller has `access`. */
  async identify(access: Access, authorization = ''): Promise<string> {
    if (access === 'public') return '';
    const token = /^Bearer +(\S.*)$/i.exec(authorization)?.[1];
    if (!token) throw new ApiProblem('unauthorized', 'This route needs "Authorization: Bearer TOKEN".');
    const hash = sha256Hex(token);
    // An administrator holds every role.
    return access === 'device' ? this.device(hash) : this.administrator(hash);
  }

  private async administrator(hash: string): Promise<string> {
    const name = this.local.nameFor(hash) ?? (await this.tokens.find({ hash }))?.name;
    if (!name)
      throw new ApiProblem('unauthorized', "The token is not an administrator's token on this server.");
    return name;
  }

  private async device(hash: string): Promise<string> {
    const device = await this.devices.withCredential(hash);
    if (!device) throw new ApiProblem('unauthorized', "The credential is not a device's on this server.");
    if (device.revokedAt) throw deviceRevoked(device.revokedAt);
    return device.id;
  }
}
