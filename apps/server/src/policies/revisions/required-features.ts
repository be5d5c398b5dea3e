import type { PolicyRef } from '@lockstep/model';
import { PolicyIndex } from '@lockstep/policy';
import type { Reported } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { decodeJwt } from 'jose';
import { AudienceRepository } from './audience.repository.js';
import type { LivePolicy } from './policy.entity.js';
import { PolicyRepository } from './policy.repository.js';

/** The features without which an agent refuses a revision. This server signed it, so it is not verified again. */
export function requiredBy(signed: string): string[] {
  return decodeJwt<{ requires: string[] }>(signed).requires;
}

/**
 * The required features that an agent lacks. Empty for a device that has never reported, since its agent is not
 * known.
 */
export function featuresLacking(
  agent: Pick<Reported, 'features'> | null,
  required: readonly string[],
): string[] {
  return agent ? required.filter((feature) => !agent.features.includes(feature)) : [];
}

/** Which revisions need a newer agent than devices have. */
@Injectable()
export class RequiredFeatures {
  constructor(
    private readonly policies: PolicyRepository,
    private readonly audience: AudienceRepository,
  ) {}

  async of(revision: PolicyRef): Promise<string[]> {
    return requiredBy(await this.policies.signedRevision(revision));
  }

  /**
   * How many devices would get new content from `after` and refuse it. It reads no report, so it is cheap enough
   * for a publish.
   */
  async devicesLacking(before: readonly LivePolicy[], after: readonly LivePolicy[]): Promise<number> {
    const required = new Map<LivePolicy, string[]>();
    const groups = await this.audience.countLacking();
    if (groups.length === 0) return 0;
    const [today, next] = [new PolicyIndex(before), new PolicyIndex(after)];
    let devices = 0;
    for (const group of groups) {
      const policy = next.choose(group.labels);
      if (!policy || policy.digest === today.choose(group.labels)?.digest) continue;
      const features = required.get(policy) ?? (await this.of(policy));
      required.set(policy, features);
      if (featuresLacking(group, features).length > 0) devices += group.count;
    }
    return devices;
  }
}
