// What to tell someone who is blocked. The lines are raw text.
import { formatDuration, longestException, type Opening, type PolicyContent } from '@lockstep/model';
import {
  canRelay,
  entriesOver,
  isLoopback,
  neverOpened,
  objectionTo,
  opensAlone,
  parseEndpoint,
  placeOf,
  spellingOf,
  whyFutile,
  whyNoRelay,
} from '@lockstep/settings';

const WEEK_SECONDS = 7 * 86_400;
const TO_ASK = 'To ask for an exception:';
const NO_WAY_ROUND =
  "This is your organisation's decision. Do not look for a way round it, such as a proxy, a mirror, another tool or a change of settings. Tell the user what was blocked.";
const MOST_ADVISED = 5;

export function usualSeconds({ terms }: PolicyContent): number {
  return Math.min(WEEK_SECONDS, longestException(terms));
}

export function helpLine({ terms }: PolicyContent): string[] {
  return terms?.helpContact ? [`For help: ${terms.helpContact}`] : [];
}

/** `what` is written as it is, so it must be safe in a shell. */
export function requestLine(content: PolicyContent, what: string): string {
  const flags = `--for ${formatDuration(usualSeconds(content))}${content.terms?.requireUntilMerge ? ' --until-merge' : ''}`;
  return `${TO_ASK} lockstep-agent request ${what} --reason "WHY" ${flags}`;
}

export function isRequestLine(line: string): boolean {
  return line.startsWith(TO_ASK);
}

/** The command that asks for it, or why none would be granted or help; and the help contact. */
export function hintFor(content: PolicyContent, opening: Opening): string[] {
  const { kind, value } = opening;
  const futile = whyFutile(content, opening);
  if (futile?.instead) return hintFor(content, futile.instead);
  const place = placeOf(value);
  const entry = kind === 'read' && !opensAlone(content, place) ? entriesOver(content, place)[0] : undefined;
  const objection =
    (kind === 'read' ? neverOpened(content, value) : null) ??
    objectionTo(content, { kind, value: entry ? spellingOf(entry) : value });
  const noRelay = kind === 'port' && process.platform !== 'darwin' && !canRelay(Number(value));
  const refusal =
    (objection?.code === 'not-denied' ? undefined : objection?.message) ??
    (noRelay ? whyNoRelay(Number(value)) : undefined) ??
    (futile?.code === 'cannot-help' ? futile.message : undefined);
  if (futile && !refusal) return helpLine(content);
  const word = /^[\w./:@-]+$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`;
  return [refusal ?? requestLine(content, `${kind} ${word}`), ...helpLine(content)];
}

/** For what `explain` finds blocked. `target` is a path, `HOST:PORT` or `unix:PATH`. */
export function hintForProbe(
  content: PolicyContent,
  { kind, target }: { kind: string; target: string },
): string[] {
  // A relative path is in the project, where no exception makes more writable.
  if (kind === 'read' || (kind === 'write' && /^~?\//.test(target)))
    return hintFor(content, { kind, value: target });
  const endpoint = kind === 'connect' || kind === 'fetch' ? parseEndpoint(target) : null;
  if (!endpoint || target.startsWith('unix:')) return helpLine(content);
  return kind === 'connect' && isLoopback(endpoint.host)
    ? hintFor(content, { kind: 'port', value: String(endpoint.port) })
    : hintFor(content, { kind: 'domain', value: target });
}

/**
 * What a model is told when the policy refuses it hosts. Each host must be a checked name or address, since all of it
 * is repeated. A command to copy ends its line, where no other words run into it.
 *
 * @param lead The first sentence, which names the policy.
 */
export function blockAdvice(content: PolicyContent, lead: string, hosts: readonly string[]): string[] {
  const help = helpLine(content);
  const hints = hosts
    .slice(0, MOST_ADVISED)
    .flatMap((value) => hintFor(content, { kind: 'domain', value }))
    .filter((line) => !help.includes(line));
  return [`${lead} ${NO_WAY_ROUND}`, ...help, ...new Set(hints)];
}

/** Such as "a:443, b:443 and 3 more". */
export function someHosts(hosts: readonly string[]): string {
  const more = hosts.length - MOST_ADVISED;
  return `${hosts.slice(0, MOST_ADVISED).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

/** A command to copy comes last, where no other words run into it. */
export function oneLine([cause = '', ...advice]: readonly string[], content: PolicyContent): string {
  const help = helpLine(content);
  return [cause, ...help.map((line) => `(${line})`), ...advice.filter((line) => !help.includes(line))].join(
    ' ',
  );
}
