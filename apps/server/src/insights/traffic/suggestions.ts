// Drafts a policy's entries from what its devices asked for.
import { listPathOf, type PolicyContent, type PolicyRef } from '@lockstep/model';
import { choosePolicy, EntryDrafter, suggestEntries } from '@lockstep/policy';
import type { HostSuggestions, suggestionRoutes } from '@lockstep/protocol';
import { parseEndpoint } from '@lockstep/settings';
import { Injectable } from '@nestjs/common';
import { ApiProblem, type Answer, type Call } from '../../platform/index.js';
import {
  Assignments,
  noSuchPolicy,
  overlaid,
  PolicyRepository,
  refOf,
  type ActiveRevisions,
} from '../../policies/index.js';
import { RecordedTraffic, type HostTally, type Judge } from './recorded-traffic.js';
import { TrafficRepository } from './traffic.repository.js';
import { inTurns } from './turns.js';

type Policies = ActiveRevisions['live'];

@Injectable()
export class Suggestions {
  constructor(
    private readonly assignments: Assignments,
    private readonly policies: PolicyRepository,
    private readonly recorded: RecordedTraffic,
    private readonly repository: TrafficRepository,
  ) {}

  /** A descendant's devices are left out: their hosts would be opened to everyone under this policy. */
  async list(name: string, limit: number): Promise<HostSuggestions> {
    const stages = await this.stages();
    const { policy, descendants, drafter } = await this.drafterFor(name, stages.monitored);
    const devices = await this.recorded.devices((labels) =>
      Object.values(stages).some((each) => choosePolicy(each, labels)?.name === name) ? {} : null,
    );
    const tally: HostTally = new Map();
    const judge: Judge = () => tally;
    const { coverage, askers } = await this.recorded.read(devices, () => judge);
    const dismissed = await this.repository.dismissed();
    const closed = dismissed
      .flatMap((target) => parseEndpoint(target) ?? [])
      .map((endpoint) => ({ reach: 'exact' as const, ...endpoint }));
    const suggested = await inTurns(
      suggestEntries(drafter, { hosts: tally.values(), askers }, closed, limit),
    );
    return {
      policy: refOf(policy),
      learns: drafter.rules.content.learn === true,
      coverage,
      ...suggested,
      dismissed,
      descendants,
    };
  }

  /** Judged by the revision in force if there is one, since that is what an editor opens. */
  async entry(
    name: string,
    { target, ...asked }: Call<typeof suggestionRoutes.entry>['query'],
  ): Answer<typeof suggestionRoutes.entry> {
    const endpoint = parseEndpoint(target);
    if (!endpoint)
      throw new ApiProblem('invalid-request', `${target} is no host and port, so no entry can allow it.`);
    const { live, monitored } = await this.stages();
    const { drafter } = await this.drafterFor(name, overlaid(monitored, live));
    const request = { ...endpoint, ...asked };
    const entry = drafter.entryFor(request);
    const isListed = drafter.rules.verdict(request) === 'listed';
    const state = entry.risks[0]?.code === 'denied' ? 'denied' : isListed ? 'allowed' : 'missing';
    return { ...entry, state, path: listPathOf(entry.key) };
  }

  /** The policies in force; as open rollouts will leave them; and with the monitored revisions too. */
  private async stages(): Promise<Record<'live' | 'staged' | 'monitored', Policies>> {
    const { live, rollouts, monitored } = await this.assignments.active();
    const staged = overlaid(
      live,
      rollouts.flatMap(({ policies }) => policies),
    );
    return { live, staged, monitored: overlaid(staged, monitored) };
  }

  private async drafterFor(
    name: string,
    among: Policies,
  ): Promise<{ policy: PolicyRef; descendants: string[]; drafter: EntryDrafter }> {
    const policy = among.find((each) => each.name === name);
    if (!policy) throw noSuchPolicy(name);
    const family = new Set([policy]);
    for (const parent of family) for (const each of among) if (each.extends === parent.name) family.add(each);
    const contents = await this.policies.contents([...family]);
    const [own, ...heirs] = [...family].map(({ digest }) => contents.get(digest) as PolicyContent);
    return {
      policy,
      descendants: heirs.map((each) => each.name),
      drafter: new EntryDrafter(own as PolicyContent, heirs),
    };
  }
}
