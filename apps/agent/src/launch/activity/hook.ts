// What the hooks that report activity do once their shell has seen a reason to start Node. They record what the policy
// did refuse, and answer with advice for the model. Whatever goes wrong, the client goes on as if they were not there.
import {
  closeSync,
  constants,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { textAt, type Json, type PolicyContent } from '@lockstep/model';
import {
  claudeCodeSettings,
  matchesEndpoint,
  parseEndpoint,
  type DomainPattern,
  type Endpoint,
} from '@lockstep/settings';
import { codexRules, explainer, installedPolicy, learningOf, policySource } from '@lockstep/targets';
import { recordActivity, recordSession, targetOf } from '../../activity/record.js';
import { blockAdvice, someHosts } from '../../exceptions/hint.js';
import { TAIL_BYTES } from '../../host/block-signs.js';
import type { Root } from '../../host/root.js';
import { openPrivateFile, smallTextOf } from '../../host/small-file.js';
import { contentInForce } from '../../state/exceptions-in-force.js';
import { CODEX_TRANSCRIPT } from '../../targets/activity-hook.js';
import { launcherOf } from '../../targets/claude-code/launcher/record.js';
import { findClient } from '../extension/client-process.js';
import { givenVariables } from '../extension/given.js';
import { parsed } from '../extension/hook-answer.js';
import { isStart, reportStart } from '../extension/session-report.js';
import { findCaller, type FoundCaller } from '../run/caller.js';
import { verifiedPolicy } from '../run/plan.js';
import { backgroundBlocksIn, codexRefusalsIn, likelyHosts, violationsIn } from './refused-hosts.js';

/** Claude Code lists at most this many for a command. More are counted as left out, and are not checked. */
const MOST_CHECKED = 100;
const MOST_BACKGROUND_COMMANDS = 10;
const MOST_MARKS = 1000;

interface Call {
  root: Root;
  content: PolicyContent;
  caller: FoundCaller;
  event: Json | undefined;
}

/** Returns the hook's exit code, which is always 0. */
export async function runActivityHook(root: Root, name: string): Promise<number> {
  try {
    const given = givenVariables();
    const [event, { trust }] = [parsed(await text(process.stdin)), await verifiedPolicy(root)];
    const { policy } = trust.grant;
    const call = { root, content: contentInForce(root, trust, trust.grant), caller: findCaller(root), event };
    if (name === 'claude-code-start')
      reportStart(
        root,
        policy,
        call.content,
        { caller: call.caller, client: findClient(given, process.ppid), folder: process.cwd(), given },
        event,
      );
    if (name === 'codex-start' && isStart(event)) {
      const heading = partOf(textAt(event, 'transcript_path') ?? '', 'start', TAIL_BYTES);
      const version = /"cli_version":"([^"]{1,40})"/.exec(heading)?.[1] ?? null;
      recordSession(root, {
        client: 'codex',
        version,
        policy: { name: policy.name, revision: policy.revision },
      });
    }
    if (name === 'claude-code-command') answer(event, afterCommand(call));
    if (name === 'claude-code-background') answer(event, afterBackgroundCommands(call));
    if (name === 'codex-command') answer(event, afterCodexCommands(call));
  } catch {
    // The client has told the model of the block in its own words.
  }
  return 0;
}

function answer(event: Json | undefined, advice: readonly string[]): void {
  if (advice.length === 0) return;
  const [hookEventName, message] = [textAt(event, 'hook_event_name'), advice.join('\n')];
  // At the end of a turn only the person is left to tell.
  const output =
    hookEventName === 'Stop'
      ? { systemMessage: message }
      : { hookSpecificOutput: { hookEventName, additionalContext: message } };
  writeFileSync(1, JSON.stringify(output));
}

function afterCommand(call: Call): string[] {
  const claimed = violationsIn(call.event);
  const refused = refusedToClaudeCode(call, claimed.slice(0, MOST_CHECKED));
  return report(call, refused, { omitted: claimed.length - MOST_CHECKED });
}

function afterBackgroundCommands(call: Call): string[] {
  const blocks = backgroundBlocksIn(call.event).slice(0, MOST_BACKGROUND_COMMANDS);
  const found = blocks.map(({ outputFile, summary, count }) => {
    const likely = likelyHosts(partOf(outputFile, 'end', TAIL_BYTES), summary);
    const refused = refusedToClaudeCode(call, likely.slice(0, MOST_CHECKED));
    // With more suspects than refusals, any of them could be one that the command never tried.
    return { count, refused: refused.length > count ? [] : refused };
  });
  const advice = report(
    call,
    found.flatMap(({ refused }) => refused),
  );
  if (found.every(({ count, refused }) => refused.length >= count)) return advice;
  const unnamed = `A background command was refused a host that is not named here. Run it in the foreground to learn which, and how to ask for it under the policy ${call.content.name}.`;
  return advice.length > 0 ? [...advice, unnamed] : blockAdvice(call.content, unnamed, []);
}

function afterCodexCommands(call: Call): string[] {
  const { content, caller, event } = call;
  const file = join(caller.home, CODEX_TRANSCRIPT.reported);
  const marks = smallTextOf(file).split('\n').filter(Boolean);
  const transcript = partOf(textAt(event, 'transcript_path') ?? '', 'end', CODEX_TRANSCRIPT.tailBytes);
  const claimed = codexRefusalsIn(transcript).filter(({ mark }) => !marks.includes(mark));
  if (claimed.length === 0 || !caller.listed) return [];

  // Marked first: where that fails, each later hook would count the same refusals again.
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const handle = openPrivateFile(file);
  const isFull = marks.length > 2 * MOST_MARKS;
  if (isFull) ftruncateSync(handle);
  const added = [...(isFull ? marks.slice(-MOST_MARKS) : []), ...claimed.map(({ mark }) => mark)];
  writeFileSync(handle, `${added.join('\n')}\n`);
  closeSync(handle);

  const { allowedDomains, deniedDomains } = codexRules(content.settings);
  const refused = checked(claimed.slice(0, MOST_CHECKED)).filter((endpoint) => {
    const lists = (patterns: DomainPattern[]): boolean =>
      patterns.some((each) => matchesEndpoint(each, endpoint));
    return lists(deniedDomains) || !lists(allowedDomains);
  });
  // An exception with a port does not apply to Codex.
  return report(call, refused, { omitted: claimed.length - MOST_CHECKED, nameOf: ({ host }) => host });
}

/** Those that the policy itself refuses. A host that only the person's own settings deny is none of its business. */
function refusedToClaudeCode({ root, content, caller }: Call, claimed: readonly Endpoint[]): Checked[] {
  const explain = explainer({
    ...caller,
    runtime: 'claude-code',
    sources: [policySource(claudeCodeSettings(content), 'the policy')],
    learning:
      content.learn &&
      learningOf(installedPolicy(content, '', caller.platform, launcherOf(root)), caller.platform),
  });
  return checked(claimed).filter(({ target }) => explain({ kind: 'connect', target }).outcome === 'blocked');
}

/** A well-formed host and port. `target` is `HOST:PORT`, and is safe to repeat. */
type Checked = Endpoint & { target: string };

function checked(claimed: readonly Endpoint[]): Checked[] {
  return claimed.flatMap((each) => {
    const target = targetOf(each);
    const endpoint = target === null ? null : parseEndpoint(target);
    return target && endpoint ? [{ ...endpoint, target }] : [];
  });
}

/** Records the refusals, and returns the advice on them. */
function report(
  { root, content }: Call,
  refused: readonly Checked[],
  { omitted = 0, nameOf = ({ target }: Checked): string => target } = {},
): string[] {
  const events = refused.map(
    ({ host, port }) => ({ kind: 'connect', host, port, outcome: 'blocked' }) as const,
  );
  recordActivity(root, events, omitted);
  const hosts = [...new Set(refused.map(nameOf))];
  const lead = `The policy ${content.name} blocked ${someHosts(hosts)}.`;
  return hosts.length > 0 ? blockAdvice(content, lead, hosts) : [];
}

/** '' unless it is a regular file: a command could put a link or a pipe in the place of its output. */
function partOf(path: string, side: 'start' | 'end', bytes: number): string {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const [stats, buffer] = [fstatSync(file), Buffer.alloc(bytes)];
    const from = side === 'start' ? 0 : Math.max(stats.size - bytes, 0);
    return stats.isFile() ? buffer.toString('utf8', 0, readSync(file, buffer, 0, bytes, from)) : '';
  } catch {
    return '';
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
