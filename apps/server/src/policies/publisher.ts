import { compilePolicies, type PolicySource } from '@lockstep/policy';
import type { PolicyUpload, Publication } from '@lockstep/protocol';
import type { PolicyContent } from '@lockstep/settings';
import { digestOf, MAX_BYTES, sha256Hex, signRevision } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository } from '../audit/audit.repository.js';
import { Fleet } from '../fleet/fleet.js';
import { ApiProblem } from '../http/api-problem.js';
import { KeyRing } from '../keys/key-ring.js';
import { invalidPolicy, noSuchPolicy, noSuchRevision, staleBase } from './policy-problems.js';
import type { PolicyRow } from './policy.entity.js';
import { PolicyRepository } from './policy.repository.js';

interface Compiled {
  name: string;
  source: PolicySource;
  content: PolicyContent;
  /** False for a descendant of one that was sent. */
  given: boolean;
}

interface Occasion {
  actor: string;
  now: Date;
  /** The revision that a rollback restores. */
  restored: number | null;
}

type Published = Publication['policies'][number];

const ACTION_OF = { publish: 'policy.published', parent: 'policy.inherited', rollback: 'policy.rolled-back' };

/** Every change to policies. They run one at a time, each against what the last one left. */
@Injectable()
export class Publisher {
  constructor(
    private readonly fleet: Fleet,
    private readonly policies: PolicyRepository,
    private readonly keys: KeyRing,
    private readonly audit: AuditRepository,
  ) {}

  publish(uploads: PolicyUpload[], actor: string): Promise<Publication> {
    return this.fleet.change(null, (now) => this.apply(uploads, { actor, now, restored: null }));
  }

  rollback(name: string, revision: number, base: number | undefined, actor: string): Promise<Publication> {
    return this.fleet.change(null, async (now) => {
      const old = await this.policies.revision(name, revision);
      if (!old) throw noSuchRevision(name, revision);
      return this.apply([{ ...old.source, base }], { actor, now, restored: revision });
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
      await this.policies.remove(name);
      const details = { revision: policy.revision, before: policy.digest, after: null };
      await this.audit.record({ actor, action: 'policy.deleted', subject: name, details });
      return now;
    });
  }

  private async apply(uploads: PolicyUpload[], occasion: Occasion): Promise<Publication> {
    const live = await this.policies.liveWithSources();
    const { ok, problems, policies } = compilePolicies(
      uploads,
      live.map(({ source }) => source),
    );
    if (!ok) throw invalidPolicy(problems);

    const published: Published[] = [];
    for (const policy of policies) {
      const current = live.find(({ name }) => name === policy.name);
      const base = uploads.find((upload) => upload === policy.source)?.base;
      const currentNumber = current?.revision ?? 0;
      if (base !== undefined && base !== currentNumber) throw staleBase(policy.name, base, currentNumber);
      const result = await this.store(policy, current, occasion);
      if (result) published.push(result);
    }
    return { policies: published, problems };
  }

  /** Null for a descendant that the change does not reach. */
  private async store(
    compiled: Compiled,
    current: PolicyRow | undefined,
    occasion: Occasion,
  ): Promise<Published | null> {
    const { name, content, given } = compiled;
    const { actor, now } = occasion;
    const source = { file: compiled.source.file, text: compiled.source.text, name };
    const digest = digestOf(content);
    const sourceHash = sha256Hex(source.text);

    if (current?.digest === digest) {
      if (!given) return null;
      const { revision } = current;
      await this.policies.republish(name, source, now);
      const details = { revision, digest, sourceHash, sourceChanged: source.text !== current.source.text };
      await this.audit.record({ actor, action: 'policy.republished', subject: name, details });
      return { name, revision, digest, outcome: 'unchanged' };
    }

    const revision = (await this.policies.lastRevisionNumber(name)) + 1;
    const restored = given ? occasion.restored : null;
    const cause = !given ? 'parent' : restored ? 'rollback' : 'publish';
    const signed = await this.sign(compiled, revision, occasion);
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
    return { name, revision, digest, outcome: !given ? 'inherited' : current ? 'updated' : 'created' };
  }

  private async sign(
    { content, source }: Compiled,
    revision: number,
    { actor, now }: Occasion,
  ): Promise<string> {
    const signed = await signRevision(
      { revision, author: actor, createdAt: now.toISOString(), content },
      this.keys.current.signer,
    );
    if (signed.length <= MAX_BYTES.revision) return signed;
    const message = `With what it inherits and its hardening, the signed policy is over the ${MAX_BYTES.revision} bytes that a device accepts.`;
    throw invalidPolicy([
      { severity: 'error', code: 'too-large', file: source.file, line: 1, path: '', message },
    ]);
  }
}
