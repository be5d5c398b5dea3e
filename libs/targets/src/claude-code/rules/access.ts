import { isWorkingFolder, type Match, type PathRule } from './path-rules.js';

export interface Access {
  open: boolean;
  /** The deny that closes the path, or that `grant` overcomes. */
  deny?: PathRule | undefined;
  grant?: PathRule | undefined;
}

function deepest(matches: readonly Match[]): Match | undefined {
  return matches.reduce<Match | undefined>(
    (best, next) => (best && best.depth >= next.depth ? best : next),
    undefined,
  );
}

/** From the rules that cover a path: the most specific wins, an allow wins a tie, and writable is readable. */
export function readAccess(matches: readonly Match[]): Access {
  const denies = matches.filter(({ rule }) => rule.list === 'denyRead');
  const sealed =
    denies.find(({ rule }) => rule.hold === 'sealed') ?? denies.find(({ rule }) => rule.hold === 'masked');
  if (sealed) return { open: false, deny: sealed.rule };
  const deny = deepest(denies);
  if (!deny) return { open: true };
  const firm = denies.find(({ rule }) => rule.hold === 'firm');
  const reopens = ({ rule, depth }: Match): boolean =>
    depth >= deny.depth &&
    (rule.list === 'allowRead' || (rule.list === 'allowWrite' && (!firm || isWorkingFolder(rule))));
  const grant = deepest(matches.filter(reopens))?.rule;
  return grant ? { open: true, deny: deny.rule, grant } : { open: false, deny: (firm ?? deny).rule };
}

/** A write deny always wins. Where folders are hidden by mounting over them, a read deny discards writes too. */
export function writeAccess(matches: readonly Match[], hidesByMount: boolean): Access {
  const deny = matches.find(({ rule }) => rule.list === 'denyWrite')?.rule;
  if (deny) return { open: false, deny };
  const grant = deepest(matches.filter(({ rule }) => rule.list === 'allowWrite'))?.rule;
  if (!grant) return { open: false };
  const read = readAccess(matches.filter(({ rule }) => rule.list !== 'allowRead'));
  return read.open || !hidesByMount ? { open: true, grant } : read;
}
