import type { PolicyRef } from '@lockstep/model';
import { sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository } from '../audit/audit.repository.js';
import { Monitors } from './monitoring/monitors.js';
import { refOf } from './revisions/assignment.js';
import { isRevised, type Candidate } from './revisions/candidate.js';
import type { DraftedPolicy } from './publishing/drafter.js';
import { PolicyRepository } from './revisions/policy.repository.js';

export interface Act {
  actor: string;
  now: Date;
}

export interface Occasion extends Act {
  /** The revision that a rollback restores. */
  restored: number | null;
}

/** Writes what has been decided, with its audit events. The caller is inside a change of the fleet. */
@Injectable()
export class PolicyWriter {
  constructor(
    private readonly policies: PolicyRepository,
    private readonly monitors: Monitors,
    private readonly audit: AuditRepository,
  ) {}

  /** Stores the new revisions. No device gets one until it is enforced, staged or monitored. */
  async addRevisions(drafts: DraftedPolicy[], occasion: Occasion, toMonitor: boolean): Promise<Candidate[]> {
    const candidates: Candidate[] = [];
    for (const { name, revision, digest, content, given, current, signed, source: upload } of drafts) {
      const source = { file: upload.file, text: upload.text, name };
      const restored = given ? occasion.restored : null;
      const cause = toMonitor ? 'monitor' : !given ? 'parent' : restored ? 'rollback' : 'publish';
      const shared = { name, revision, digest, source, cause, restored } as const;
      if (signed !== null) {
        const { actor: author, now: createdAt } = occasion;
        await this.policies.addRevision({ ...shared, author, createdAt, content, signed });
      }
      candidates.push({
        ...shared,
        extends: content.extends,
        match: content.match,
        priority: content.priority,
        before: current ? refOf(current) : null,
        edited: source.text !== current?.source.text,
      });
    }
    return candidates;
  }

  /** Makes it the policy's current revision, for every device. */
  async enforce(candidate: Candidate, { actor, now }: Act): Promise<void> {
    const { before, edited, cause, restored, ...policy } = candidate;
    const { name, revision, digest, source } = policy;
    const sourceHash = sha256Hex(source.text);
    if (!isRevised(candidate)) {
      await this.policies.republish(name, source, now);
      const details = { revision, digest, sourceHash, sourceChanged: edited };
      await this.audit.record({ actor, action: 'policy.republished', subject: name, details });
      return;
    }
    await this.policies.put({ ...policy, publishedAt: now });
    const action =
      cause === 'parent' ? 'policy.inherited' : restored ? 'policy.rolled-back' : 'policy.published';
    const details = { revision, before: before?.digest ?? null, after: digest, sourceHash, restored };
    await this.audit.record({ actor, action, subject: name, details });
    await this.monitors.overtake(name, digest, actor);
  }

  async remove({ name, revision, digest }: PolicyRef, actor: string): Promise<void> {
    await this.policies.remove(name);
    const details = { revision, before: digest, after: null };
    await this.audit.record({ actor, action: 'policy.deleted', subject: name, details });
    await this.monitors.overtake(name, null, actor);
  }
}
