// Why the policy forbids a call of one of the client's own tools, such as WebFetch or Edit. No sandbox confines
// those.
import { textAt, type Json, type PolicyContent } from '@lockstep/model';
import { realLocation, rulesFor, whyKeptClosed, type Caller } from '@lockstep/runtime';
import { claudeCodeSettings, parseEndpoint } from '@lockstep/settings';
import { endpointOfUrl, explainFetch } from '@lockstep/targets';
import { plain } from '@lockstep/terminal';
import type { ActivityEvent } from '../../activity/record.js';
import { blockAdvice, oneLine } from '../../exceptions/hint.js';
import { contentInForce } from '../../state/exceptions-in-force.js';
import { pathExplainer } from '../run/path-explainer.js';
import { openRoot, verifiedPolicy, type Basis, type Launch } from '../run/plan.js';
import { judgeAnswer, parsed, type Objections } from './hook-answer.js';
import { openSession, type LauncherCall } from './session.js';

export interface Verdict {
  /** Why the call is blocked, as plain text. */
  block?: string;
  /** Why the hook's answer is left out. */
  drop?: string;
  /** For the launch to record. */
  activity: ActivityEvent[];
}

/** @param launch Its `question` is what the client asked the hook. */
export async function judgeFetch(launch: Launch & LauncherCall & { question: string }): Promise<Verdict> {
  const root = openRoot(launch);
  const { trust } = await verifiedPolicy(root);
  const content = contentInForce(root, trust, trust.grant);
  const { caller } = openSession(root, claudeCodeSettings(content), launch);
  const url = textAt(JSON.parse(launch.question) as Json, 'tool_input', 'url') ?? '';
  const activity: ActivityEvent[] = [];
  const objection = content.extensions?.confine && (await whyNotFetched(content, caller, url, activity));
  return objection ? { block: plain(objection), activity } : { activity };
}

/** A confined hook's answer to a question, or the folder that it names for a new worktree. */
type HookOutput = { answer: string; question: string } | { folder: string };

export async function judgeHook({
  content,
  caller,
  ...output
}: Omit<Basis, 'root'> & HookOutput): Promise<Verdict> {
  const activity: ActivityEvent[] = [];
  const objections = objectionsOf(content, caller, activity);
  if ('folder' in output) {
    const objection = objections.toWorkIn(output.folder);
    return objection
      ? { block: plain(`A hook may not move the session there. ${objection}`), activity }
      : { activity };
  }
  const objection = await judgeAnswer(output.answer, parsed(output.question), objections);
  if (!objection) return { activity };
  if ('ofRewrite' in objection)
    return { block: plain(`A hook may not rewrite the call that way. ${objection.ofRewrite}`), activity };
  // With no answer, the client goes on as it would without the hook.
  return {
    drop: plain(`A hook's approval is left out, so it is for the user to give. ${objection.ofApproval}`),
    activity,
  };
}

/** Why the WebFetch tool may not go to this address, and what to ask for. Null when the policy lets it. */
async function whyNotFetched(
  content: PolicyContent,
  caller: Caller,
  url: string,
  activity: ActivityEvent[],
): Promise<string | null> {
  // The client fetches an http: address over HTTPS.
  const target = endpointOfUrl(URL.canParse(url) ? new URL(url).href.replace(/^http:/, 'https:') : '') ?? '';
  const rules = rulesFor(claudeCodeSettings(content), caller);
  const { outcome, reason, isUnlisted } = explainFetch(rules, content.extensions, target);
  if (outcome !== 'blocked') return null;
  if (!/^[\w.:[\]-]+$/.test(target))
    return oneLine(
      blockAdvice(content, `The policy ${content.name} lets WebFetch reach only its own hosts.`, []),
      content,
    );
  const endpoint = parseEndpoint(target);
  const isLearned = endpoint && isUnlisted && content.learn && !(await whyKeptClosed(rules, endpoint));
  if (endpoint) activity.push({ kind: 'fetch', ...endpoint, outcome: isLearned ? 'would-block' : 'blocked' });
  if (isLearned) return null;
  const lead = `The policy ${content.name} blocks WebFetch from ${target}. ${reason}`;
  return oneLine(blockAdvice(content, lead, [target]), content);
}

function objectionsOf(content: PolicyContent, caller: Caller, activity: ActivityEvent[]): Objections {
  // The client protects more of its own files. But it would count a user's excluded command, which the launcher confines.
  const sandboxes = [
    pathExplainer(content, { caller }, 'srt'),
    pathExplainer(content, { caller }, 'claude-code'),
  ];
  const toEdit = (path: string): string | null => {
    const refusal = sandboxes.map((each) => each('write', path)).find(({ outcome }) => outcome !== 'allowed');
    // The client would take a relative path from wherever the model last went.
    if (!refusal && path.startsWith('/')) return null;
    return `The path must be absolute, and one that sandboxed commands can write. ${refusal?.reason ?? ''}`.trim();
  };
  return {
    toFetch: (url) => whyNotFetched(content, caller, url, activity),
    toEdit,
    toWorkIn: (folder) =>
      // The client guards files by their place below the working folder, which these would shift.
      /\p{Cc}|\/\.(git|claude)(\/|$)/u.test(realLocation(folder).replaceAll('/.claude/worktrees/', '/'))
        ? "The folder is one of git's or the client's own."
        : toEdit(`${folder}/file`),
  };
}
