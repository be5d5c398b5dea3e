import { matchesCommand } from '@lockstep/settings';
import type { Origin } from '../sources/source.js';
import { answer, type Explanation } from '../../probe.js';

const TOKEN = /'[^']*'|"(?:[^"\\]|\\[^])*"|\\[^]|\d*[<>]&\d+|&&|\|\||\$\(|[^]/g;
const SEPARATOR = /^(&&|\|\||[;|&\n])$/;
/** A redirect, a substitution or a subshell keeps the whole line in the sandbox. */
const CONFINING = /^[<>()`]$|^"[^]*`|\$\(/;
/** What the client was seen to look through when it matches a command. */
const WRAPPER = /^(LANG=\S*|nohup|nice -n \d+|timeout \d\S*) +/;
/** What it may look through. */
const PREAMBLE = /^(\w+=\S*|time|nice|nohup|timeout|stdbuf|env|command|builtin|noglob|xargs|-\S+|\d\S*) +/;

/** The client looks past a few variables that it knows; any other keeps the line in the sandbox. */
const ASSIGNMENT = /^(?!LANG=)\w+=/;

/** The simple commands of a line; null when its form alone keeps it in the sandbox. */
function simpleCommands(line: string): string[] | null {
  const commands = [''];
  for (const token of line.match(TOKEN) ?? []) {
    if (CONFINING.test(token)) return null;
    if (SEPARATOR.test(token)) commands.push('');
    else if (!/^\d*[<>]&/.test(token)) commands.push(`${commands.pop()}${token}`);
  }
  const all = commands.map((command) => command.trim()).filter(Boolean);
  return all.length === 0 || all.some((command) => /^cd( |$)/.test(command)) ? null : all;
}

/** A line leaves the sandbox only when each of its commands matches an entry. Undefined when it stays. */
export function exclusionOf(line: string, exclusions: readonly Origin[]): Explanation | undefined {
  const matching = (command: string, prefix: RegExp): Origin | undefined => {
    const forms = [command];
    for (let rest = command; prefix.test(rest); forms.push(rest)) rest = rest.replace(prefix, '');
    return exclusions.find(
      ({ value }) => typeof value === 'string' && forms.some((form) => matchesCommand(value, form)),
    );
  };
  const commands = simpleCommands(line);
  if (!commands) return undefined;
  const sure = commands.map((command) => (ASSIGNMENT.test(command) ? undefined : matching(command, WRAPPER)));
  if (!sure.includes(undefined))
    return answer('unsandboxed', 'The command is excluded from the sandbox.', ...sure);
  const likely = commands.map((command) => matching(command, PREAMBLE));
  if (likely.includes(undefined)) return undefined;
  return answer(
    'unknown',
    'The command is excluded if the client looks past what precedes it. Start the line with the command itself to be sure.',
    ...likely,
  );
}
