// The Read tool is not sandboxed, so only a `Read()` rule keeps it from a denied path.
import { quoted, warning, type Remark } from '@lockstep/model';
import { matchPath, placeOf, RULES, type Denial, type PathPattern } from '@lockstep/settings';

const NAMED = 10;

/** The denials that no `Read()` rule among them covers. */
export function openToReadTool(denials: readonly Denial[]): Denial[] {
  const rules = denials.filter(({ key }) => key === RULES).map(reachOf);
  const same = new Set(rules.map(({ path }) => path));
  return denials.filter(({ key, pattern }) => {
    if (key === RULES || same.has(pattern.path)) return false;
    // `**` stands for no folder or for several. Any other wildcard is compared as text, which only a wildcard matches.
    const samples = ['', '/*/*'].map((folders) => pattern.path.replaceAll('/**/', `${folders}/`));
    return !rules.some((rule) => samples.every((path) => matchPath(rule, path) !== null));
  });
}

/** To the Read tool, a bare name in a rule stands for that name at any depth of the project. */
function reachOf({ text, pattern }: Denial): PathPattern {
  const name = /^(?:\.\/)?([^/~][^/]*)$/.exec(text)?.[1];
  return name === undefined || /^\.\.?$/.test(name) ? pattern : placeOf(`**/${name}`, true);
}

/** One warning for all of `open`. `ruleFor` gives the rule that closes a path, unless that would close too much. */
export function readToolWarnings(
  open: readonly Denial[],
  ruleFor: (denial: Denial) => string | undefined,
): Remark[] {
  const [first] = open;
  if (!first) return [];
  const rules = open.flatMap((denial) => ruleFor(denial) ?? []);
  const fixes = [
    ...(rules.length > 0
      ? [`Use hardening: standard, in a policy with a settings key, or add ${listed(rules)} to ${RULES}.`]
      : []),
    ...(rules.length < open.length
      ? ['Where a path holds projects or something allowed, add a Read() rule for each secret inside it.']
      : []),
  ];
  const message = `The Read tool can still read ${listed(open.map(({ text }) => text))}: sandbox denies bind commands only.`;
  return [warning('read-tool-open', first.at, message, fixes.join(' '))];
}

function listed(texts: readonly string[]): string {
  const all = [...new Set(texts)];
  const more = all.length > NAMED ? ` and ${all.length - NAMED} more` : '';
  return all.slice(0, NAMED).map(quoted).join(', ') + more;
}
