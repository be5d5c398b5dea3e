import type { Publication, PublishRequest } from '@lockstep/protocol';
import type { PolicyRef } from '@lockstep/settings';
import { sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository } from '../audit/audit.repository.js';
import { Fleet } from '../fleet/fleet.js';
import { ApiProblem } from '../http/api-problem.js';
import { refOf } from './assignment.js';
import { Drafter, type DraftedPolicy } from './drafter.js';
import { noSuchPolicy, noSuchRevision } from './policy-problems.js';
import { PolicyRepository } from './policy.repository.js';

interface Occasion {
  actor: string;
  now: Date;
  /** The revision that a rollback restores. */
  restored: number | null;
}

const ACTION_OF = { publish: 'policy.published', parent: 'policy.inherited', rollback: 'policy.rolled-back' };

/** Every change to policies. They run one at a time, each against what the last one left. */
@Injectable()
export class Publisher {
  constructor(
    private readonly fleet: Fleet,
    private readonly policies: PolicyRepository,
    private readonly drafter: Drafter,
    private readonly audit: AuditRepository,
  ) {}

  publish(request: PublishRequest, actor: string): Promise<Publication> {
    return this.fleet.change(null, (now) => this.apply(request, { actor, now, restored: null }));
  }

  rollback(name: string, revision: number, base: number | undefined, actor: string): Promise<Publication> {
    return this.fleet.change(null, async (now) => {
      const old = await this.policies.revision(name, revision);
      if (!old) throw noSuchRevision(name, revision);
      const request = { policies: [{ ...old.source, base }], prune: false, strict: false };
      return this.apply(request, { actor, now, restored: revision });
    });
  }

  delete(name: string, actor: string): Promise<Date> {
    return this.fleet.change(null, async (now) => {
      const live = await this.policies.live();
      const policy = live.find((each) => each.name === name);
      if (!policy) throw noSuchPolicy(name);
      const children = live.filter((each) => each.extends === name).map((child) => child.name);
      if (children.length > 0) {
        throw new ApiProblem(
          'has-children',
          `"${name}" is extended by ${children.join(', ')}. Delete or change those first.`,
        );
      }
      await this.remove(policy, actor);
      return now;
    });
  }

  private async apply(request: PublishRequest, occasion: Occasion): Promise<Publication> {
    const { policies, removed, problems } = await this.drafter.draft(request, occasion.actor, occasion.now);
    for (const policy of policies) await this.store(policy, occasion);
    for (const policy of removed) await this.remove(policy, occasion.actor);
    return { policies, removed: removed.map(refOf), problems };
  }

  private async remove({ name, revision, digest }: PolicyRef, actor: string): Promise<void> {
    await this.policies.remove(name);
    const details = { revision, before: digest, after: null };
    await this.audit.record({ actor, action: 'policy.deleted', subject: name, details });
  }

  private async store(drafted: DraftedPolicy, occasion: Occasion): Promise<void> {
    const { name, revision, digest, content, given, current, signed } = drafted;
    const { actor, now } = occasion;
    const source = { file: drafted.source.file, text: drafted.source.text, name };
    const sourceHash = sha256Hex(source.text);

    if (signed === null) {
      await this.policies.republish(name, source, now);
      const details = { revision, digest, sourceHash, sourceChanged: source.text !== current?.source.text };
      await this.audit.record({ actor, action: 'policy.republished', subject: name, details });
      return;
    }

    const restored = given ? occasion.restored : null;
    const cause = !given ? 'parent' : restored ? 'rollback' : 'publish';
    await this.policies.addRevision({
      name,
      revision,
      digest,
      author: actor,
      createdAt: now,
      cause,
      restored,
      source,
      content,
      signed,
    });
    const { match, priority } = content;
    await this.policies.put({
      name,
      revision,
      digest,
      extends: content.extends,
      match,
      priority,
      source,
      publishedAt: now,
    });
    const details = { revision, before: current?.digest ?? null, after: digest, sourceHash, restored };
    await this.audit.record({ actor, action: ACTION_OF[cause], subject: name, details });
  }
}
