import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { PolicyContent } from '@lockstep/model';
import { compileAmong, lineageOf, type Compilation, type PolicySource } from '@lockstep/policy';
import type {
  DraftCheck,
  DraftText,
  PlatformAnswer,
  PolicySubject,
  Question,
  ReadyPolicy,
} from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { ApiProblem } from '../../platform/index.js';
import { PolicyLibrary } from '../policy-library.js';
import type { LivePolicy } from '../revisions/policy.entity.js';
import { PolicyRepository } from '../revisions/policy.repository.js';
import { answerQuestion, checkDraft, probeFor, readDraft } from './check-draft.js';

/**
 * Checks an author's unpublished text, and answers questions about it. It takes no lock, since a plan and a
 * publish check everything again.
 */
@Injectable()
export class Drafts {
  constructor(
    private readonly policies: PolicyRepository,
    private readonly library: PolicyLibrary,
  ) {}

  async check(draft: DraftText): Promise<DraftCheck> {
    const live = await this.policies.live();
    const checked = checkDraft(draft, await this.compile(draft, live));
    const parent = live.find(({ name }) => name === checked.extends);
    return {
      ...checked,
      current: live.find(({ name }) => name === checked.name)?.revision ?? 0,
      parent: parent ? (await this.library.show(parent.name, parent.revision)).content : null,
    };
  }

  async ask(question: Question): Promise<PlatformAnswer[]> {
    const probe = probeFor(question);
    return answerQuestion(await this.contentOf(question.policy), probe);
  }

  async contentOf(subject: PolicySubject): Promise<PolicyContent> {
    if (!('text' in subject)) return (await this.library.show(subject.name, subject.revision)).content;
    const { content, problems } = readDraft(subject, await this.compile(subject, await this.policies.live()));
    if (content) return content;
    throw new ApiProblem('invalid-policy', 'The draft has errors that leave its meaning in doubt.', problems);
  }

  private compile(draft: PolicySource, live: LivePolicy[]): Promise<Compilation> {
    return compileAmong([draft], live, async (names) =>
      // Two policies may come from files of one name, and a problem tells its policy only by its file.
      (await this.policies.withSources(names)).map(({ source }) =>
        source.file === draft.file ? { ...source, file: `${source.name}/${source.file}` } : source,
      ),
    );
  }
}

/** The package's own folder, seen from the built server in dist/apps/server. */
const FOLDER = join(import.meta.dirname, '../../../policies');

export async function readyPolicies(): Promise<ReadyPolicy[]> {
  const files = (await readdir(FOLDER)).filter((file) => file.endsWith('.yaml')).sort();
  const policies = await Promise.all(
    files.map(async (file) => {
      const text = await readFile(join(FOLDER, file), 'utf8');
      // Each opens with a one-line comment that says whom it is for.
      const description = /^# (.*)/.exec(text)?.[1] ?? '';
      return { ...lineageOf({ file, text }), description, file, text };
    }),
  );
  return policies.sort((a, b) => Number(a.extends !== null) - Number(b.extends !== null));
}
