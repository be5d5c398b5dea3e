// What the demo's company does before the console opens. All of it goes through the API, and only activity is backdated.
import {
  approvalRoutes,
  Client,
  deviceRoutes,
  exceptionRoutes,
  policyRoutes,
  settingRoutes,
  tokenRoutes,
  type Publication,
  type PublishRequest,
  type Role,
} from '@lockstep/protocol';
import type { TestServer } from '../../test/support/server.js';
import type { SimulatedDevice } from '../fleet/device.js';
import type { Fleet } from '../fleet/fleet.js';
import { historyOf } from './activity.js';
import { Draft } from './drafts.js';
import { teamsOf } from './teams.js';

const [HOUR, DAY] = [3600, 86_400];
const SENDING_AT_ONCE = 64;
const REQUESTS = [
  {
    kind: 'domain',
    value: 'sdk.example.net',
    seconds: 7 * DAY,
    reason: "The payment vendor's SDK is only served there.",
    outcome: 'approve',
  },
  { kind: 'read', value: '~/.ssh', seconds: 30 * DAY, reason: 'To push over SSH.', outcome: 'deny' },
  {
    kind: 'domain',
    value: 'models.example.net',
    seconds: 3 * DAY,
    reason: 'To fetch the weights for the ranking experiment.',
  },
  { kind: 'read', value: '~/.kube/config', seconds: 4 * HOUR, reason: 'To debug the staging cluster.' },
  {
    kind: 'command',
    value: 'docker compose *',
    seconds: DAY,
    reason: 'The integration tests need their database.',
  },
] as const;

const EXTENSIONS = {
  mcpServers: [{ command: 'npx -y tracker-mcp@2.1.0', allowedDomains: ['tracker.example.com'] }],
  unconfined: ['/usr/local/bin/notify-done'],
  webFetch: ['wiki.example.com'],
};

export type Tokens = Record<Role, string>;

/** Each claims their token, or the administrator who made them would count as both author and approver. */
export async function hire({ url, client, token: admin }: TestServer): Promise<Tokens> {
  const tokenFor = async (role: Role): Promise<string> => {
    const { token } = await client.call(tokenRoutes.create, { body: { name: `${role}-1`, role } });
    return (await new Client({ url, token }).call(tokenRoutes.claim, {})).token;
  };
  return {
    admin,
    author: await tokenFor('author'),
    approver: await tokenFor('approver'),
    auditor: await tokenFor('auditor'),
  };
}

export class Company {
  private readonly admin: Client;
  private readonly author: Client;
  private readonly approver: Client;
  private readonly drafts = {
    baseline: new Draft('baseline'),
    engineering: new Draft('engineering').set('extensions', EXTENSIONS),
    contractors: new Draft('contractors'),
    ci: new Draft('ci'),
    research: new Draft('research', 'scripts/demo'),
    support: new Draft('support', 'scripts/demo'),
  };

  constructor(
    url: string,
    tokens: Tokens,
    private readonly fleet: Fleet,
  ) {
    this.admin = new Client({ url, token: tokens.admin });
    this.author = new Client({ url, token: tokens.author });
    this.approver = new Client({ url, token: tokens.approver });
  }

  /** One device in 60 never starts its agent, and one in 45 goes quiet after its first report. */
  async enroll(size: number): Promise<void> {
    const policies = Object.values(this.drafts).map(({ upload }) => upload);
    await this.author.call(policyRoutes.publish, { body: { policies } });
    for (const [team, profiles] of teamsOf(size)) await this.fleet.enroll(profiles, { team });
    const { devices } = this.fleet;
    for (const {
      id,
      profile: { account },
    } of devices) {
      const owner = `${account === 'runner' ? 'platform' : account}@example.com`;
      await this.admin.call(deviceRoutes.set, { params: { id }, body: { owner } });
    }
    this.fleet.start(devices.filter((_, index) => index % 60 !== 7));
    await this.fleet.until(this.holders(), ({ reported }) => reported !== null);
    for (const device of devices.filter((_, index) => index % 45 === 8)) await device.stop();
  }

  /** A publish, a rollback, and machines whose files change. */
  async makeHistory(): Promise<void> {
    const { engineering } = this.drafts;
    await this.arrival(await this.publish(engineering.add('network.allowedDomains', 'docs.example.com')));
    await this.arrival(
      await this.publish(new Draft('contractors').add('filesystem.denyRead', '~/.gitconfig.local')),
    );
    await this.arrival(
      await this.author.call(policyRoutes.rollback, {
        params: { name: 'contractors' },
        body: { revision: 1 },
      }),
    );

    const mended = this.holders()
      .filter(({ profile }) => profile.habit === 'rivalDropIn')
      .slice(0, 1);
    const spoilt = this.holders('engineering')
      .filter(({ profile }) => profile.habit === 'clean')
      .slice(0, 2);
    for (const device of mended) device.change({ ...device.profile, habit: 'clean' });
    for (const device of spoilt) device.change({ ...device.profile, habit: 'rivalDropIn' });
    await this.fleet.until([...mended, ...spoilt], ({ reported, profile }) => reported?.profile === profile);
  }

  /** Each running device sends its past weeks in one batch, as after a long time offline. */
  async makeActivity(): Promise<void> {
    const now = Date.now();
    for (const policy of Object.keys(this.drafts)) {
      const waiting = this.holders(policy)
        .filter(({ profile }) => profile.platform !== 'windows')
        .entries();
      const work = async (): Promise<void> => {
        for (const [rank, device] of waiting) await device.sendActivity(historyOf(device, rank, now));
      };
      await Promise.all(Array.from({ length: SENDING_AT_ONCE }, work));
    }
  }

  /** A monitored revision, a rollout that soaks, and what awaits an approver. */
  async leaveWorkOpen(): Promise<void> {
    const { engineering, research, contractors, ci } = this.drafts;
    research.set('hardening', 'standard').set('settings.sandbox.network.allowManagedDomainsOnly', true);
    const monitored = await this.publish(research, { monitor: true });
    await this.arrival(monitored, 'monitored');
    const rollout = { stages: [25, 60, 100], soakSeconds: 4 * HOUR, haltAbove: 5 };
    await this.publish(engineering.add('filesystem.denyRead', '~/.config/op'), { rollout });

    await this.admin.call(settingRoutes.set, { params: { name: 'twoPersonRule' }, body: { value: true } });
    const id = await this.propose(ci.add('network.allowedDomains', 'artifacts.example.com'));
    await this.approver.call(approvalRoutes.approve, {
      params: { id },
      body: { comment: 'Our own artifact store.' },
    });
    await this.propose(contractors.add('network.allowedDomains', 'tickets.example.com'));
    await this.requestExceptions();
  }

  private async requestExceptions(): Promise<void> {
    const askers = this.holders('engineering')
      .filter(({ profile }) => profile.platform !== 'windows')
      .slice(2);
    for (const [index, wish] of REQUESTS.entries()) {
      const { kind, value, seconds, reason } = wish;
      const id = await askers[index]?.request({ kind, value, seconds, reason });
      if (!id || !('outcome' in wish)) continue;
      const comment = wish.outcome === 'deny' ? 'Push over HTTPS instead.' : 'Until the mirror has it.';
      await this.approver.call(exceptionRoutes[wish.outcome], { params: { id }, body: { comment } });
    }
  }

  /** The running devices, or those of them that hold one policy. */
  private holders(policy?: string): SimulatedDevice[] {
    return this.fleet.devices.filter(
      ({ isRunning, trust }) => isRunning && (!policy || trust.grant?.policy.name === policy),
    );
  }

  private publish({ upload }: Draft, how: Partial<PublishRequest> = {}): Promise<Publication> {
    return this.author.call(policyRoutes.publish, { body: { policies: [upload], ...how } });
  }

  private async propose({ name, upload }: Draft): Promise<string> {
    const outcome = await this.author.submit(policyRoutes.publish, { body: { policies: [upload] } });
    if (outcome.shipped) throw new Error(`The change to ${name} shipped with no approval.`);
    return outcome.approval.id;
  }

  private async arrival({ policies }: Publication, as: 'grant' | 'monitored' = 'grant'): Promise<void> {
    for (const { name, revision } of policies)
      await this.fleet.until(
        this.holders(name),
        ({ reported }) => reported?.trust[as]?.policy.revision === revision,
      );
  }
}
