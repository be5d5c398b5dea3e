// GitHub and GitHub Enterprise.
import { createHmac } from 'node:crypto';
import { VERSION } from '@lockstep/protocol';
import { request } from '@octokit/request';
import * as z from 'zod';
import { ForgeFailure } from './forge-client.js';
import { forgeTime, isSameSecret, pathOf, type Dialect } from './forge.js';

const repository = z.object({ full_name: z.string().toLowerCase() });
const pullsSchema = z.array(
  z.object({
    number: z.int(),
    html_url: z.string(),
    state: z.enum(['open', 'closed']),
    merged_at: forgeTime,
    closed_at: forgeTime,
    // `repo` is null once a fork is deleted.
    head: z.object({ ref: z.string(), repo: repository.nullable() }),
    base: z.object({ repo: repository }),
  }),
);
const closedSchema = z.object({
  action: z.literal('closed'),
  pull_request: z.object({ head: z.object({ ref: z.string() }) }),
  repository,
});

export const github: Dialect = {
  async pullRequests(client, query) {
    const [path, headPath] = [pathOf(query.repository), pathOf(query.head)];
    const [owner = '', repo = '', deeper] = path.split('/');
    if (deeper !== undefined) throw new ForgeFailure('not_found');
    // Octokit forms the request. The client sends it, since it alone decides where the token may go.
    const { url, headers } = request.endpoint('GET /repos/{owner}/{repo}/pulls', {
      baseUrl: client.config.api,
      headers: {
        accept: 'application/vnd.github+json',
        authorization: `Bearer ${client.config.token}`,
        'user-agent': `lockstep/${VERSION}`,
      },
      owner,
      repo,
      head: `${headPath.split('/')[0]}:${query.branch}`,
      state: 'all',
      per_page: 100,
    });
    const { items, moved } = await client.list(url, headers as Record<string, string>, pullsSchema);
    return items
      .filter(({ head, base }) => {
        const target = base.repo.full_name;
        const source = headPath === path ? target : headPath;
        const fromSource = head.repo ? head.repo.full_name === source : headPath !== path;
        return head.ref === query.branch && fromSource && (moved || target === path);
      })
      .map(({ number, html_url, state, merged_at, closed_at }) => ({
        repository: query.repository,
        number,
        url: html_url,
        state: state === 'open' ? 'open' : merged_at ? 'merged' : 'closed',
        endedAt: state === 'open' ? null : (merged_at ?? closed_at ?? null),
      }));
  },

  mayBeSigned: (_secret, headers) => /^sha256=[0-9a-f]{64}$/.test(String(headers['x-hub-signature-256'])),
  isSigned: (secret, headers, body) =>
    isSameSecret(
      headers['x-hub-signature-256'],
      `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
    ),

  endedBranch(event) {
    const { data } = closedSchema.safeParse(event);
    return data ? { path: data.repository.full_name, branch: data.pull_request.head.ref } : null;
  },
};
