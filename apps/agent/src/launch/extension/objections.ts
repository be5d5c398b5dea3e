// Why the policy forbids a call of one of the client's own tools, such as WebFetch or Edit. No sandbox confines
// those.
import type { PolicyContent } from '@lockstep/model';
import { realLocation, rulesFor, whyKeptClosed } from '@lockstep/runtime';
import { claudeCodeSettings, parseEndpoint } from '@lockstep/settings';
import { endpointOfUrl, explainFetch } from '@lockstep/targets';
import { recordLazily } from '../../activity/lazy.js';
import { blockAdvice, oneLine } from '../../exceptions/hint.js';
import { pathExplainer } from '../run/path-explainer.js';
import type { Objections } from './hook-answer.js';
import type { Session } from './session.js';

/** Why the WebFetch tool may not go to this address, and what to ask for. Null when the policy lets it. */
export async function whyNotFetched(
  content: PolicyContent,
  { caller }: Session,
  url: string,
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
  if (endpoint)
    recordLazily(caller.root, { kind: 'fetch', ...endpoint, outcome: isLearned ? 'would-block' : 'blocked' });
  if (isLearned) return null;
  const lead = `The policy ${content.name} blocks WebFetch from ${target}. ${reason}`;
  return oneLine(blockAdvice(content, lead, [target]), content);
}

export function objectionsOf(content: PolicyContent, session: Session): Objections {
  // The client protects more of its own files. But it would count a user's excluded command, which the launcher confines.
  const sandboxes = [pathExplainer(content, session, 'srt'), pathExplainer(content, session, 'claude-code')];
  const toEdit = (path: string): string | null => {
    const refusal = sandboxes.map((each) => each('write', path)).find(({ outcome }) => outcome !== 'allowed');
    // The client would take a relative path from wherever the model last went.
    if (!refusal && path.startsWith('/')) return null;
    return `The path must be absolute, and one that sandboxed commands can write. ${refusal?.reason ?? ''}`.trim();
  };
  return {
    toFetch: (url) => whyNotFetched(content, session, url),
    toEdit,
    toWorkIn: (folder) =>
      // The client guards files by their place below the working folder, which these would shift.
      /\p{Cc}|\/\.(git|claude)(\/|$)/u.test(realLocation(folder).replaceAll('/.claude/worktrees/', '/'))
        ? "The folder is one of git's or the client's own."
        : toEdit(`${folder}/file`),
  };
}
