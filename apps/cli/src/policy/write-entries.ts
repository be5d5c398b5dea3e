// `policy suggest --write`: adds the suggested entries to a policy's file, and leaves the rest of it as it is.
import { readFileSync, realpathSync, statSync } from 'node:fs';
import { writeAtomic } from '@lockstep/disk';
import { editText, readPolicyText, valueAt } from '@lockstep/editing';
import { decoderFor } from '@lockstep/encoding';
import { groupBy, isError, quoted, type Json, type Problem } from '@lockstep/model';
import { compilePolicies, lineageOf, type PolicySource } from '@lockstep/policy';
import { CommandError } from '@lockstep/terminal';
import { formatProblems } from '../policy-files/problems.js';
import { readPolicyFiles } from '../policy-files/read.js';
import { pathOf, type Suggestion } from '../rollouts/suggestions.js';

export interface Written {
  file: string;
  added: Suggestion[];
  /** They have no risk, but the file has no place for them. */
  unplaced: Suggestion[];
}

/** Only entries with no risk are added. `path` is the policy's file, or a folder that holds it. */
export function writeEntries(path: string, name: string, suggestions: readonly Suggestion[]): Written {
  const { sources, problems } = readPolicyFiles([path]);
  if (problems.some(isError)) throw refusal(`${path} cannot be read.`, problems);
  const source = sourceOf(sources, name, path);
  const eol = /\r\n?|\n/.exec(source.text)?.[0] ?? '\n';
  let text = source.text.replace(/\r\n?/g, '\n');
  const policy = readPolicyText({ ...source, text });
  if (!policy) throw refusal(`${source.file} is not well formed.`, compilePolicies([source], []).problems);

  const isBare = !Object.hasOwn(policy, 'settings');
  const written: Written = { file: source.file, added: [], unplaced: [] };
  for (const entries of groupBy(suggestions, ({ key, risk }) => (risk === null ? key : null)).values()) {
    const whole = pathOf(entries[0]);
    const list = isBare ? (whole?.[0] === 'settings' ? whole.slice(1) : null) : whole;
    if (!list) {
      written.unplaced.push(...entries);
      continue;
    }
    const present = [valueAt(policy, list)].flat().map(String);
    const missing = entries.filter(({ value }) => !present.includes(String(value as string | number)));
    if (missing.length === 0) continue;
    const edited = editText(
      { ...source, text },
      { path: list, appendAll: missing.map(({ value }) => value as Json) },
    );
    if (edited === null)
      throw refusal(
        `In ${source.file}, ${list.join('.')} is an alias or no list. Leave out --write, and paste the entries.`,
      );
    text = edited;
    written.added.push(...missing);
  }
  if (written.added.length === 0) return written;

  const result = { ...source, text: text.replaceAll('\n', eol) };
  // A parent may be published, and not among the files.
  const errors = compilePolicies(
    sources.map((each) => (each === source ? result : each)),
    [],
  ).problems.filter((problem) => isError(problem) && problem.code !== 'missing-parent');
  if (errors.length > 0)
    throw refusal(
      'The policies would not pass their check. Mend them, or leave out --write and paste what you need.',
      errors,
    );
  save(result);
  return written;
}

/** A file that is named outright need not say which policy it is, since `publish --name` can name it. */
function sourceOf(sources: readonly PolicySource[], name: string, path: string): PolicySource {
  const [source, twin] = sources.filter(
    (each) =>
      lineageOf(each).name === name || (each.file === path && lineageOf({ ...each, name }).name === name),
  );
  if (twin)
    throw refusal(`Both ${source?.file} and ${twin.file} are the policy ${quoted(name)}. Name one of them.`);
  if (source) return source;
  throw new CommandError(
    'not-found',
    `Nothing was written: ${path} does not hold the policy ${quoted(name)}. Name its file, or the folder that holds it.`,
  );
}

/** In the file's own encoding, with its mode, and through a link. */
function save({ file, text }: PolicySource): void {
  try {
    const real = realpathSync(file);
    const status = statSync(real);
    if (!status.isFile() || (status.mode & 0o200) === 0) throw new Error('it is read-only, or no file');
    const old = readFileSync(real);
    const { encoding } = decoderFor(old);
    const hasMark = new TextDecoder(encoding, { ignoreBOM: true }).decode(old).startsWith('\ufeff');
    const bytes = Buffer.from((hasMark ? '\ufeff' : '') + text, encoding === 'utf-8' ? 'utf8' : 'utf16le');
    writeAtomic(real, encoding === 'utf-16be' ? bytes.swap16() : bytes, status.mode & 0o777);
  } catch (error) {
    const message = `Nothing was written, because ${file} cannot be replaced (${(error as Error).message}). Leave out --write, and paste the entries.`;
    throw new CommandError('unwritable', message);
  }
}

function refusal(why: string, problems: Problem[] = []): CommandError {
  return new CommandError('invalid-policy', `Nothing was written. ${why}`, {
    text: formatProblems(problems),
    json: { problems },
  });
}
