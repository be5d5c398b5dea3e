// GitLab, whose pull requests are merge requests.
import { VERSION } from '@lockstep/protocol';
import * as z from 'zod';
import { forgeTime, isSameSecret, pathOf, type Dialect } from './forge.js';

const projectSchema = z.object({ id: z.int() });
const mergeRequestsSchema = z.array(
  z.object({
    iid: z.int(),
    web_url: z.string(),
    // `locked` lasts while a merge is under way.
    state: z.enum(['opened', 'locked', 'merged', 'closed']),
    merged_at: forgeTime,
    closed_at: forgeTime,
    source_branch: z.string(),
    source_project_id: z.int().nullable(),
    target_project_id: z.int(),
  }),
);
const endedSchema = z.object({
  object_kind: z.literal('merge_request'),
  project: z.object({ path_with_namespace: z.string().toLowerCase() }),
  object_attributes: z.object({ state: z.enum(['merged', 'closed']), source_branch: z.string() }),
});

const hasToken: Dialect['mayBeSigned'] = (secret, headers) => isSameSecret(headers['x-gitlab-token'], secret);

export const gitlab: Dialect = {
  async pullRequests(client, { repository, head, branch }) {
    const headers = { authorization: `Bearer ${client.config.token}`, 'user-agent': `lockstep/${VERSION}` };
    const project = (name: string): string =>
      `${client.config.api}/projects/${encodeURIComponent(pathOf(name))}`;
    const fork =
      head === repository ? null : (await client.get(project(head), headers, projectSchema)).value.id;
    const filter = new URLSearchParams({ source_branch: branch, state: 'all', per_page: '100' });
    const url = `${project(repository)}/merge_requests?${filter.toString()}`;
    const { items } = await client.list(url, headers, mergeRequestsSchema);
    return items
      .filter(
        (each) =>
          each.source_branch === branch && each.source_project_id === (fork ?? each.target_project_id),
      )
      .map(({ iid, web_url, state, merged_at, closed_at }) => {
        const link = { repository, number: iid, url: web_url };
        if (state === 'opened' || state === 'locked') return { ...link, state: 'open', endedAt: null };
        return { ...link, state, endedAt: (state === 'merged' ? merged_at : closed_at) ?? null };
      });
  },

  // GitLab sends the secret itself.
  mayBeSigned: hasToken,
  isSigned: hasToken,

  endedBranch(event) {
    const { data } = endedSchema.safeParse(event);
    return data
      ? { path: data.project.path_with_namespace, branch: data.object_attributes.source_branch }
      : null;
  },
};
