// A stand-in for GitHub (under /api/v3) and GitLab (under /api/v4), on loopback.
import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';

export const GITHUB_HOST = 'github.example.com';
export const GITLAB_HOST = 'gitlab.example.com';
export const FORGE_TOKEN = 'a-forge-token-for-tests';
export const WEBHOOK_SECRET = 'a-webhook-secret-for-tests';

export interface Pull {
  /** `owner/name`. */
  repository: string;
  number: number;
  branch: string;
  /** The fork that holds the branch. */
  head?: string;
  state: 'open' | 'merged' | 'closed';
  endedAt?: string;
}

export interface Scripted {
  status: number;
  headers?: Record<string, string>;
  body?: unknown;
}

export type TestForge = Awaited<ReturnType<typeof startForge>>;

export async function startForge() {
  const pulls: Pull[] = [];
  const requests: { url: URL; headers: IncomingHttpHeaders; status: number }[] = [];
  const server = createServer(({ url: target, headers }, response) => {
    const url = new URL(target!, forge.url);
    const reply = forge.script?.(url) ?? answer(url, headers);
    requests.push({ url, headers, status: reply.status });
    response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers });
    response.end(JSON.stringify(reply.body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  function answer(url: URL, headers: IncomingHttpHeaders): Scripted {
    if (headers.authorization !== `Bearer ${FORGE_TOKEN}`)
      return { status: 401, body: { message: 'Bad credentials' } };
    const project = /^\/api\/v4\/projects\/([^/]+)$/.exec(url.pathname)?.[1];
    if (project) return { status: 200, body: { id: idOf(decodeURIComponent(project)) } };
    const all = listFor(url);
    if (!all) return { status: 404, body: { message: 'Not Found' } };
    const size = Math.min(Number(url.searchParams.get('per_page') ?? 30), forge.pageSize);
    const page = Number(url.searchParams.get('page') ?? 1);
    const body = all.slice((page - 1) * size, page * size);
    const etag = `W/"${createHash('sha256').update(JSON.stringify(body)).digest('hex')}"`;
    if (headers['if-none-match'] === etag) return { status: 304, headers: { etag } };
    const next = new URL(url);
    next.searchParams.set('page', String(page + 1));
    const link = all.length > page * size && { link: `<${next.href}>; rel="next"` };
    return { status: 200, body, headers: { etag, ...link } };
  }

  function listFor({ pathname, searchParams: query }: URL): object[] | null {
    const onGitHub = /^\/api\/v3\/repos\/([^/]+\/[^/]+)\/pulls$/.exec(pathname)?.[1];
    const onGitLab = /^\/api\/v4\/projects\/([^/]+)\/merge_requests$/.exec(pathname)?.[1];
    if (!onGitHub && !onGitLab) return null;
    const own = pulls
      .filter((pull) => pull.repository === decodeURIComponent(onGitHub ?? onGitLab!))
      .reverse();
    if (onGitLab)
      return own.filter(({ branch }) => branch === query.get('source_branch')).map(gitlabMergeRequest);
    return own
      .filter((pull) => query.get('state') === 'all' || pull.state === 'open')
      .filter((pull) => query.get('head') === labelOf(pull.head ?? pull.repository, pull.branch))
      .map(githubPull);
  }

  const forge = {
    url: origin,
    pulls,
    requests,
    pageSize: 100,
    /** Answers in the stand-in's place whenever it returns a reply. */
    script: undefined as ((url: URL) => Scripted | undefined) | undefined,
    /** For the server. */
    env: {
      LOCKSTEP_FORGES: JSON.stringify(
        [
          { kind: 'github', host: GITHUB_HOST, api: `${origin}/api/v3` },
          { kind: 'gitlab', host: GITLAB_HOST, api: `${origin}/api/v4` },
        ].map((each) => ({ ...each, token: FORGE_TOKEN, webhookSecret: WEBHOOK_SECRET, only: ['acme'] })),
      ),
    },
    open(repository: string, branch: string, rest: Partial<Pull> = {}): Pull {
      pulls.push({ repository, branch, number: pulls.length + 1, state: 'open', ...rest });
      return pulls.at(-1)!;
    },
    merge: (pull: Pull): Pull => Object.assign(pull, { state: 'merged', endedAt: new Date().toISOString() }),
    /** Delivers GitHub's webhook for a pull request that ended. */
    announce(serverUrl: string, pull: Pull, secret = WEBHOOK_SECRET): Promise<Response> {
      const event = {
        action: 'closed',
        pull_request: githubPull(pull),
        repository: githubRepository(pull.repository),
      };
      // Indented, so that a signature checked against the parsed body would fail.
      const body = JSON.stringify(event, null, 1);
      const headers = {
        'content-type': 'application/json',
        'x-hub-signature-256': signatureOf(body, secret),
      };
      return fetch(`${serverUrl}/v1/forges/${GITHUB_HOST}/webhook`, { method: 'POST', headers, body });
    },
    async close() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
  return forge;
}

export const signatureOf = (body: string, secret = WEBHOOK_SECRET) =>
  `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;

const BEGAN = '2020-01-01T00:00:00Z';
const idOf = (name: string) => createHash('sha256').update(name).digest().readUIntBE(0, 3);
const labelOf = (repository: string, branch: string) => `${repository.split('/')[0]}:${branch}`;
const each = (names: string, value: (name: string) => unknown) =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, value(name)]));
const links = (names: string) =>
  Object.fromEntries(names.split(/\s+/).map((name) => [`${name}_url`, `https://${GITHUB_HOST}/${name}`]));

function githubUser(login: string) {
  const urls = links(
    'avatar html followers following gists starred subscriptions organizations repos events received_events',
  );
  const url = `https://${GITHUB_HOST}/${login}`;
  return {
    login,
    id: idOf(login),
    node_id: 'U',
    gravatar_id: null,
    type: 'User',
    site_admin: false,
    url,
    ...urls,
  };
}

function githubRepository(full_name: string) {
  const [owner, name] = full_name.split('/');
  return {
    id: idOf(full_name),
    node_id: 'R',
    name,
    full_name,
    owner: githubUser(owner!),
    url: `https://${GITHUB_HOST}/${full_name}`,
    default_branch: 'main',
    ...each('description homepage language license mirror_url', () => null),
    ...each('created_at updated_at pushed_at', () => BEGAN),
    ...each(
      'forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count',
      () => 0,
    ),
    ...each(
      'private fork archived disabled has_issues has_projects has_wiki has_pages has_downloads',
      () => false,
    ),
    ...links(`html archive assignees blobs branches collaborators comments commits compare contents contributors
      deployments downloads events forks git_commits git_refs git_tags git issue_comment issue_events issues keys
      labels languages merges milestones notifications pulls releases ssh stargazers statuses subscribers
      subscription tags teams trees clone hooks svn`),
  };
}

export function githubPull({ repository, number, branch, head = repository, state, endedAt }: Pull) {
  const url = `https://${GITHUB_HOST}/${repository}/pull/${number}`;
  const ended = endedAt?.replace(/\.\d+Z$/, 'Z') ?? null;
  const end = (name: string, ref: string) => ({
    label: labelOf(name, ref),
    ref,
    sha: '0'.repeat(40),
    user: githubUser(name.split('/')[0]!),
    repo: githubRepository(name),
  });
  return {
    ...links('diff patch issue commits review_comments review_comment comments statuses'),
    ...each('body milestone merge_commit_sha assignee auto_merge', () => null),
    url,
    html_url: url,
    id: number,
    node_id: 'PR',
    number,
    title: branch,
    state: state === 'open' ? 'open' : 'closed',
    locked: false,
    user: githubUser('acme'),
    labels: [],
    created_at: BEGAN,
    updated_at: ended ?? BEGAN,
    closed_at: ended,
    merged_at: state === 'merged' ? ended : null,
    head: end(head, branch),
    base: end(repository, 'main'),
    author_association: 'MEMBER',
    _links: each('comments commits statuses html issue review_comments review_comment self', () => ({
      href: url,
    })),
  };
}

function gitlabMergeRequest({ repository, number, branch, head = repository, state, endedAt }: Pull) {
  return {
    iid: number,
    web_url: `https://${GITLAB_HOST}/${repository}/-/merge_requests/${number}`,
    state: state === 'open' ? 'opened' : state,
    merged_at: state === 'merged' ? endedAt : null,
    closed_at: state === 'closed' ? endedAt : null,
    source_branch: branch,
    source_project_id: idOf(head),
    target_project_id: idOf(repository),
  };
}
