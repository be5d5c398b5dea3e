// Compiles a set of policy files together, since each may extend another.
import {
  error,
  isError,
  jsonIdentity,
  quoted,
  type Labels,
  type PolicyContent,
  type Problem,
  type Remark,
} from '@lockstep/model';
import { Family } from './family.js';
import { readPolicyFile, type PolicyFile } from './policy-file.js';
import { resolvePolicy, type Resolved } from './resolve.js';
import { fileError, LIMITS, type PolicySource } from './source.js';
import { nearMiss } from './spelling.js';

export interface CompiledPolicy {
  name: string;
  source: PolicySource;
  content: PolicyContent;
  /** False for a published descendant of a given policy. */
  given: boolean;
}

export interface Compilation {
  /** No problem is an error. Unless it is true, nothing in `policies` may be signed. */
  ok: boolean;
  problems: Problem[];
  /** The given policies and all their published descendants, parents first. */
  policies: CompiledPolicy[];
}

/**
 * Checks, joins and hardens `given`. Each replaces the `published` policy of its name. Of a published policy
 * that is neither ancestor nor descendant, only the header is read, and its faults are passed over.
 */
export function compilePolicies(
  given: readonly PolicySource[],
  published: readonly PolicySource[],
): Compilation {
  const files = readTogether(given);
  return Array.isArray(files) ? compileFiles(files, published) : files;
}

/** Where a published policy stands among the others. */
type Published = Pick<PolicyContent, 'name' | 'extends' | 'match' | 'priority'>;

/**
 * The same, for a caller that has the published policies' headers at hand. It asks `sourcesOf` only for the published
 * texts that bear on `given`, among them those that `given` replaces.
 */
export async function compileAmong(
  given: readonly PolicySource[],
  published: readonly Published[],
  sourcesOf: (names: string[]) => Promise<PolicySource[]>,
): Promise<Compilation> {
  const files = readTogether(given);
  return Array.isArray(files) ? compileFiles(files, await sourcesOf(bearingOn(files, published))) : files;
}

/** The files' own names, their ancestors and descendants, and the policies with the same match and priority. */
function bearingOn(files: readonly PolicyFile[], published: readonly Published[]): string[] {
  const family = new Family(published);
  const own = new Set(files.map(({ name }) => name));
  const parents = files.flatMap(({ header }) => header.extends ?? []);
  // The error for a missing parent suggests the nearest of all names.
  if (parents.some((name) => !own.has(name) && !family.has(name))) return published.map(({ name }) => name);
  const ranks = new Set(files.map(({ header }) => rankOf(header)));
  const tied = published.filter((each) => ranks.has(rankOf(each))).map(({ name }) => name);
  const names = new Set([...family.withDescendants(own), ...family.withAncestors(parents), ...tied]);
  return [...names].filter((name) => family.has(name));
}

/** Equal for two policies of which one would reach no device. */
export function rankOf({
  match = {},
  priority = 0,
}: Pick<PolicyFile['header'], 'match' | 'priority'>): string {
  return jsonIdentity([match, priority]);
}

/** The files, or the refusal if they are too much at once. */
function readTogether(given: readonly PolicySource[]): PolicyFile[] | Compilation {
  const files: PolicyFile[] = [];
  let room: number = LIMITS.valuesTogether;
  for (const source of given) {
    const file = readPolicyFile(source);
    room -= Math.max(file.document?.size ?? 0, file.problems.length);
    if (room < 0) return { ok: false, problems: [tooMuchAtOnce(source)], policies: [] };
    files.push(file);
  }
  return files;
}

function compileFiles(files: PolicyFile[], published: readonly PolicySource[]): Compilation {
  const set = new PolicySet(files, published);
  const policies = set.affected().flatMap((file) => {
    const content = set.resolve(file)?.content;
    return content ? [{ name: file.name, source: file.source, content, given: set.given.has(file) }] : [];
  });
  const problems = set.problems();
  return { ok: !problems.some(isError), problems, policies };
}

function tooMuchAtOnce({ file }: PolicySource): Problem {
  const message = `With this one, the files hold more than ${LIMITS.valuesTogether.toLocaleString('en-US')} values.`;
  return fileError(file, 'too-large', message, 'Give fewer files at a time.');
}

/** A policy's name and its parent's, with no checks. */
export function lineageOf(source: PolicySource): { name: string; extends: string | null } {
  const { name, header } = readPolicyFile(source);
  return { name, extends: header.extends ?? null };
}

/** The labels that a policy asks for, with no checks. */
export function selectorOf(source: PolicySource): Labels {
  return readPolicyFile(source).header.match ?? {};
}

/** The policies as they would stand after the publish, each resolved at most once and only on demand. */
class PolicySet {
  readonly given: ReadonlySet<PolicyFile>;
  private readonly byName = new Map<string, PolicyFile>();
  private readonly resolved = new Map<PolicyFile, Resolved | null>();
  private readonly found = new Map<PolicyFile, Problem[]>();

  constructor(given: PolicyFile[], published: readonly PolicySource[]) {
    this.given = new Set(given);
    for (const file of given) {
      this.add(file, []);
      const first = this.byName.get(file.name);
      if (!first) this.byName.set(file.name, file);
      else {
        const message = `${first.source.file} already has the name ${quoted(file.name)}.`;
        this.say(file, error('duplicate-name', ['name'], message, 'Give each policy its own name.'));
      }
    }
    for (const source of published) {
      if (source.name !== undefined && this.byName.has(source.name)) continue;
      const file = readPolicyFile(source);
      if (!this.byName.has(file.name)) this.byName.set(file.name, file);
    }
    this.refuseTies();
  }

  /** Parents first. */
  affected(): PolicyFile[] {
    return [...new Set([...this.given, ...this.byName.values()])]
      .map((file) => ({ file, line: this.ancestry(file) }))
      .filter(({ line }) => line.some((member) => this.given.has(member)))
      .sort((a, b) => a.line.length - b.line.length)
      .map(({ file }) => file);
  }

  resolve(file: PolicyFile): Resolved | null {
    const known = this.resolved.get(file);
    if (known !== undefined) return known;
    const fault = this.ancestryFault(file);
    if (fault) this.say(file, fault);
    const parentFile = fault ? undefined : this.parentOf(file);
    const parent = parentFile ? this.resolve(parentFile) : null;
    // If the parent is missing or faulty, the child's errors still hold, but its warnings would mislead.
    const orphaned = file.header.extends !== undefined && parent === null;
    const { resolved, problems } = resolvePolicy(file, parent);
    this.add(file, orphaned || file.problems.some(isError) ? problems.filter(isError) : problems);
    this.resolved.set(file, orphaned ? null : resolved);
    return orphaned ? null : resolved;
  }

  problems(): Problem[] {
    return [...this.found].flatMap(([file, problems]) => {
      if (this.given.has(file)) return shortened(problems);
      const inPolicy = (problem: Problem): Problem => ({
        ...problem,
        message: `In the policy ${quoted(file.name)}: ${problem.message}`,
      });
      return shortened(problems.filter(isError).map(inPolicy));
    });
  }

  private parentOf({ header }: PolicyFile): PolicyFile | undefined {
    return header.extends === undefined ? undefined : this.byName.get(header.extends);
  }

  /** The policy and its ancestors, as far as a repeat or one past the limit. */
  private ancestry(file: PolicyFile): PolicyFile[] {
    const line = [file];
    for (
      let next = this.parentOf(file);
      next && !line.includes(next) && line.length <= LIMITS.levels;
      next = this.parentOf(next)
    ) {
      line.push(next);
    }
    return line;
  }

  private ancestryFault(file: PolicyFile): Remark | null {
    const wanted = file.header.extends;
    if (wanted === undefined) return null;
    if (!this.byName.has(wanted)) {
      const meant = nearMiss(
        wanted.replace(/\.(ya?ml|jsonc?)$/, ''),
        [...this.byName.keys()].filter((name) => name !== file.name),
      );
      const fix = meant ? `Did you mean ${quoted(meant)}?` : 'Give its file too, or publish it first.';
      return error(
        'missing-parent',
        ['extends'],
        `There is no policy called ${quoted(wanted)} to extend.`,
        fix,
      );
    }
    const line = this.ancestry(file);
    if (this.parentOf(line.at(-1) ?? file) === file) {
      const circle = [...line, file].map(({ name }) => name).join(' → ');
      return error('extends-cycle', ['extends'], `extends goes round in a cycle: ${circle}.`);
    }
    if (line.length <= LIMITS.levels) return null;
    return error('too-deep', ['extends'], `The chain of extends is more than ${LIMITS.levels} levels deep.`);
  }

  private refuseTies(): void {
    const holders = new Map<string, PolicyFile>();
    const sound = [...this.byName.values()].filter(({ problems }) => !problems.some(isError));
    // Published policies first, so that a tie is reported in the given file.
    for (const file of sound.sort((a, b) => Number(this.given.has(a)) - Number(this.given.has(b)))) {
      const rank = rankOf(file.header);
      const holder = holders.get(rank);
      if (!holder) holders.set(rank, file);
      else if (this.given.has(file)) {
        const message = `${quoted(file.name)} and ${quoted(holder.name)} have the same match and priority, so one of them would reach no device.`;
        this.say(
          file,
          error('ambiguous-match', ['match'], message, 'Give one of them another match or priority.'),
        );
      }
    }
  }

  private say(file: PolicyFile, remark: Remark): void {
    if (file.document) this.add(file, [file.document.place(remark)]);
  }

  private add(file: PolicyFile, problems: Problem[]): void {
    this.found.set(file, (this.found.get(file) ?? file.problems).concat(problems));
  }
}

const SEVERITIES = ['error', 'warning', 'note'];

/** In the order of the file. Past the limit, the gravest are kept and the rest counted. */
function shortened(problems: Problem[]): Problem[] {
  const gravest = problems.toSorted(
    (a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity),
  );
  const shown = gravest.slice(0, LIMITS.problems).sort((a, b) => a.line - b.line);
  const next = gravest[LIMITS.problems];
  if (!next) return shown;
  const message = `${problems.length - shown.length} more problems in this file are not shown.`;
  return [
    ...shown,
    { severity: 'note', code: 'more-problems', file: next.file, line: next.line, path: '', message },
  ];
}
