// Compiles policies with no server: the files beside them stand in for what is published.
import { basename, dirname, extname } from 'node:path';
import { compilePolicies, lineageOf, type Compilation, type PolicySource } from '@lockstep/policy';
import type { PolicyContent } from '@lockstep/model';
import { CommandError, usageError } from '@lockstep/terminal';
import { policyFilesIn, readPolicyFiles } from './read.js';
import { formatProblems, tallyProblems } from './problems.js';

/** A parent that was not given is looked for in its child's folder. */
export function compileFiles(paths: string[], name?: string): Compilation {
  const { sources, problems } = readPolicyFiles(paths, name);
  const alone = compilePolicies(sources, []);
  const lacksParent = alone.problems.some(({ code }) => code === 'missing-parent');
  const compiled = lacksParent ? compilePolicies(sources, ancestorsBeside(sources)) : alone;
  return {
    ok: compiled.ok && problems.length === 0,
    problems: [...problems, ...compiled.problems],
    policies: compiled.policies.filter(({ given }) => given),
  };
}

/** The one policy in `file`, with its warnings on stderr. `done` completes "Nothing was ..." for an error. */
export function contentOf(file: string, name: string | undefined, done: string): PolicyContent {
  const { problems: all, policies } = compileFiles([file], name);
  // Which devices a policy reaches has no bearing on its file.
  const problems = all.filter(({ severity, code }) => severity !== 'note' && code !== 'ambiguous-match');
  const [only, other] = policies;
  if (other) throw usageError(`${file} holds ${policies.length} policies; name one file.`);
  if (!only || problems.some(({ severity }) => severity === 'error')) {
    const extras = { json: { problems }, text: formatProblems(problems) };
    throw new CommandError('invalid-policy', `Nothing was ${done}: ${tallyProblems(problems)}.`, extras);
  }
  if (problems.length > 0) process.stderr.write(`${formatProblems(problems)}\n`);
  return only.content;
}

type Known = ReturnType<typeof lineageOf> & { source: PolicySource };

function ancestorsBeside(sources: PolicySource[]): PolicySource[] {
  const known = (source: PolicySource): Known => ({ ...lineageOf(source), source });
  const folders = new Map<string, Known[]>();
  const family = sources.map(known);
  // The loop also visits each parent that it adds.
  for (const { extends: wanted, source } of family) {
    if (wanted === null || family.some(({ name }) => name === wanted)) continue;
    const folder = dirname(source.file);
    const neighbours =
      folders.get(folder) ?? readPolicyFiles(policyFilesIn(folder, false)).sources.map(known);
    folders.set(folder, neighbours);
    const matching = neighbours.filter(({ name }) => name === wanted);
    // Among copies, the one whose file is named after it.
    const parent =
      matching.find((copy) => basename(copy.source.file, extname(copy.source.file)) === wanted) ??
      matching[0];
    if (parent) family.push(parent);
  }
  return family.slice(sources.length).map(({ name, source }) => ({ ...source, name }));
}
