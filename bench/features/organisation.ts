// A made-up organisation, loaded through the API alone, so that every row is one that the server wrote.
import { setMaxListeners } from 'node:events';
import type { ActivityCount, JsonObject } from '@lockstep/model';
import {
  approvalRoutes,
  Client,
  deviceRoutes,
  enrollmentRoutes,
  exceptionRoutes,
  peopleRoutes,
  policyRoutes,
  rolloutRoutes,
  ROLES,
  settingRoutes,
  tokenRoutes,
  type PolicyUpload,
  type Publication,
  type PublishRequest,
} from '@lockstep/protocol';
import { historyOf } from '../../scripts/demo/activity.js';
import { hire, type Tokens } from '../../scripts/demo/company.js';
import { Draft } from '../../scripts/demo/drafts.js';
import { teamsOf } from '../../scripts/demo/teams.js';
import type { SimulatedDevice } from '../../scripts/fleet/device.js';
import { Fleet } from '../../scripts/fleet/fleet.js';
import type { Profile } from '../../scripts/fleet/profile.js';
import type { TestServer } from '../../test/support/server.js';
import { Dice, times } from './dice.js';
import { platformPolicy, teamPolicy } from './policies.js';

/** How many there are in the small organisation. */
const SIZES = {
  teams: 10,
  revisions: 10,
  rollouts: 2,
  people: 50,
  tokens: 50,
  enrolments: 20,
  exceptions: 60,
  approvals: 15,
  hosts: 2000,
  servers: 100,
};
const DAY = 86_400;
const AT_ONCE = 16;
/** Machines of one team are often alike, and the simulator evaluates each kind once. */
const KINDS_IN_A_TEAM = 12;

export interface Size {
  devices: number;
  /** Multiplies everything else. */
  scale: number;
}

/** The ids and names that cases use, as `{name}`. */
export type Names = Record<string, string>;

async function inParallel<T>(
  items: readonly T[],
  work: (item: T, index: number) => Promise<unknown>,
): Promise<void> {
  const waiting = items.entries();
  await Promise.all(
    times(AT_ONCE, async () => {
      for (const [index, item] of waiting) await work(item, index);
    }),
  );
}

export class Organisation {
  readonly names: Names = {};
  private readonly dice: Dice;
  private readonly admin: Client;
  private readonly approver: Client;
  private readonly fleet: Fleet;
  private readonly members = new Map<string, SimulatedDevice[]>();

  private constructor(
    server: TestServer,
    readonly tokens: Tokens,
    private readonly given: Size,
    seed: string,
  ) {
    this.dice = new Dice(seed);
    this.admin = server.client;
    this.approver = new Client({ url: server.url, token: tokens.approver });
    this.fleet = new Fleet(this.admin);
    setMaxListeners(0, this.fleet, this.fleet.ended);
    this.fleet.on('device', (device, event) => {
      if (event.kind === 'failed') console.error(`A device will try again: ${event.error.message}`);
      // At once, before it opens a poll that would only be cut off.
      if (event.kind === 'reported') void device.stop();
    });
  }

  static async load(server: TestServer, size: Size, seed: string): Promise<Organisation> {
    const organisation = new Organisation(server, await hire(server), size, seed);
    try {
      await organisation.writePolicies();
      await organisation.enrol();
      await organisation.makeHistory();
      await organisation.sendActivity();
      await organisation.askForExceptions();
      await organisation.addPeople();
      await organisation.askForApprovals();
    } finally {
      await organisation.fleet.stop();
    }
    return organisation;
  }

  /** Every policy, as it stands published. */
  get policies(): PolicyUpload[] {
    const teams = times(this.size('teams'), (team) => teamPolicy(team));
    return [new Draft('baseline').upload, platformPolicy(this.given.scale, 2), ...teams];
  }

  private size(of: keyof typeof SIZES): number {
    return SIZES[of] * this.given.scale;
  }

  private async writePolicies(): Promise<void> {
    await this.publish([new Draft('baseline').upload, platformPolicy(this.given.scale, 1)]);
    for (let edition = 1; edition < this.size('revisions'); edition++)
      await this.publish([teamPolicy(1, `edition-${edition}`)]);
    await this.publish(this.policies);
  }

  /** Teams differ in size, and the largest is a pool of ephemeral runners. The demo's company gives the mix of platforms, settings and extensions. */
  private async enrol(): Promise<void> {
    const { dice } = this;
    const mix = teamsOf(1000).flatMap(([, profiles]) => profiles);
    const teams = ['platform', 'runners', ...times(this.size('teams'), (team) => `team-${team}`)];
    const counts = teams.map(() => 5);
    for (let left = this.given.devices - 5 * teams.length; left > 0; left--)
      (counts[dice.rank(teams.length - 1)] as number)++;
    for (const [index, team] of teams.entries()) {
      const kinds = times(KINDS_IN_A_TEAM, (kind): Profile => {
        const hosts = times(kind % 4, () => this.host());
        const servers = times(kind % 3, () => `tool-${dice.rank(this.size('servers'))}`);
        const declared = servers.map((name): [string, JsonObject] => [
          name,
          { command: 'npx', args: ['-y', `${name}-mcp@1.0.0`] },
        ]);
        const sideProject = { hosts, servers: Object.fromEntries(declared) };
        return { ...dice.pick(mix), account: `dev-${index}-${kind}`, sideProject };
      });
      const profiles = times(counts[index] ?? 0, (member): Profile => {
        // Cases name the first five of a team, and a Windows machine has no sandbox to make exceptions to.
        const profile = kinds[member < 5 ? member : Math.floor(dice.roll() * kinds.length)] as Profile;
        return member < 5 ? { ...profile, platform: 'linux' } : profile;
      });
      this.members.set(
        team,
        await this.fleet.enroll(
          profiles,
          { team, site: `site-${index % 4}` },
          { ephemeral: team === 'runners' },
        ),
      );
    }
    await inParallel(this.fleet.devices, async (device, index) => {
      await this.report(device);
      const body = { owner: `${device.profile.account}@example.com` };
      if (index % 4 === 0) await this.admin.call(deviceRoutes.set, { params: { id: device.id }, body });
    });
    for (const [index, { id }] of this.team(1).slice(0, 5).entries()) this.names[`device${index}`] = id;
  }

  /** One device in ten changes its settings, and one does so often. Rollouts end, and two changes stay open. */
  private async makeHistory(): Promise<void> {
    const toggle = (device: SimulatedDevice): Promise<void> => {
      device.change({ ...device.profile, habit: device.profile.habit === 'clean' ? 'rivalDropIn' : 'clean' });
      return this.report(device);
    };
    await inParallel(
      this.lasting.filter((_, index) => index % 10 === 9),
      toggle,
    );
    for (let change = 0; change < this.size('revisions'); change++)
      await toggle(this.team(1)[0] as SimulatedDevice);

    const rollout = { stages: [25, 60, 100], soakSeconds: DAY, haltAbove: 5 };
    for (let index = this.size('rollouts'); index > 0; index--) {
      const started = await this.publish([teamPolicy(2, `staged-${index}`)], { rollout });
      const id = (this.names.rollout = String(started.rollout?.id));
      if (index > 1) await this.admin.call(rolloutRoutes.abort, { params: { id } });
    }
    await this.publish([teamPolicy(3, 'monitored')], { monitor: true });
    await inParallel(this.team(3), (device) => this.report(device));
  }

  /** Half the devices send four weeks of sessions, and five hosts on some of those days. */
  private async sendActivity(): Promise<void> {
    const now = Date.now();
    const senders = this.lasting.filter(
      ({ profile }, index) => index % 2 === 0 && profile.platform !== 'windows',
    );
    const batches = senders.map((device, rank) => {
      const outcome = device.trust.grant?.revision.content.learn ? 'would-block' : 'blocked';
      const counts = [...new Set(times(5, () => this.host()))].flatMap((host) =>
        [0, 1 + Math.floor(this.dice.roll() * 27)].map((ago): ActivityCount => {
          const at = new Date(now - ago * DAY * 1000).toISOString();
          const when = { firstAt: at, lastAt: at, count: this.dice.rank(50) };
          return { user: device.profile.account, kind: 'connect', target: `${host}:443`, outcome, ...when };
        }),
      );
      return { device, counts, sessions: historyOf(device, rank, now).sessions };
    });
    await inParallel(batches, ({ device, ...activity }) => device.sendActivity(activity));
  }

  /** Of four requests, two are approved, one is denied and one waits. */
  private async askForExceptions(): Promise<void> {
    const askers = this.lasting.filter(({ profile }) => profile.platform === 'linux');
    const wishes = times(this.size('exceptions'), () => this.dice.pick(askers));
    await inParallel(wishes, async (device, index) => {
      const wish = { value: `sdk${index}.example.net`, seconds: 7 * DAY, reason: `For ticket ${index}.` };
      const id = await device.request({ kind: 'domain', ...wish });
      const decision = (['approve', 'approve', 'deny'] as const)[index % 4];
      if (decision) await this.approver.call(exceptionRoutes[decision], { params: { id }, body: {} });
      if (index < 8)
        this.names[`${decision ? `${decision}Exception` : 'pendingException'}${index >> 2}`] = id;
    });
  }

  private async addPeople(): Promise<void> {
    const { admin, names } = this;
    const roleOf = (index: number): (typeof ROLES)[number] => ROLES[index % 4] ?? 'auditor';
    for (let index = 0; index < this.size('people'); index++)
      await admin.call(peopleRoutes.grant, { params: { name: `person-${index}`, role: roleOf(index) } });
    for (let index = 0; index < this.size('tokens'); index++) {
      const body = { name: `person-${index}`, role: roleOf(index) };
      const { id, token } = await admin.call(tokenRoutes.create, { body });
      names.token = id;
      if (index === 3) names.unclaimed = token;
    }
    for (let index = 0; index < this.size('enrolments'); index++) {
      const body = {
        labels: { team: `team-${index % this.size('teams')}` },
        uses: 100,
        ephemeral: index % 5 === 0,
      };
      names.enrolment = (await admin.call(enrollmentRoutes.create, { body })).id;
    }
  }

  /** A third wait. The rule is then turned off again, so that the cases' own changes ship. */
  private async askForApprovals(): Promise<void> {
    const { admin, approver } = this;
    const rule = { name: 'twoPersonRule' } as const;
    await admin.call(settingRoutes.set, { params: rule, body: { value: true } });
    const decide = (decision: 'approve' | 'deny', id: string): Promise<unknown> =>
      approver.call(approvalRoutes[decision], { params: { id }, body: {} });
    for (let index = 0; index < this.size('approvals'); index++) {
      const team = 4 + (index % (this.size('teams') - 4));
      const outcome = await (index % 5
        ? admin.submit(peopleRoutes.grant, { params: { name: `hire-${index}`, role: 'author' } })
        : admin.submit(policyRoutes.publish, { body: { policies: [teamPolicy(team, `wish-${index}`)] } }));
      if (outcome.shipped) throw new Error('A change shipped with no approval.');
      if (index % 3 === 0) this.names[`approval${index / 3}`] = outcome.approval.id;
      else await decide(index % 5 ? 'approve' : 'deny', outcome.approval.id);
    }
    const lifted = await admin.submit(settingRoutes.set, { params: rule, body: { value: false } });
    if (!lifted.shipped) await decide('approve', lifted.approval.id);
  }

  /** Wakes the device until the server has a report of it as it is now. */
  private async report(device: SimulatedDevice): Promise<void> {
    const before = device.reported;
    const reported = this.fleet.until([device], () => device.reported !== before);
    this.fleet.start([device]);
    await reported;
    await device.stop();
  }

  /** A runner retires at its first report. */
  private get lasting(): SimulatedDevice[] {
    return [...this.members].flatMap(([team, devices]) => (team === 'runners' ? [] : devices));
  }

  private host(): string {
    return `host${this.dice.rank(this.size('hosts'))}.example.org`;
  }

  private team(number: number): SimulatedDevice[] {
    return this.members.get(`team-${number}`) ?? [];
  }

  private publish(policies: PolicyUpload[], how: Partial<PublishRequest> = {}): Promise<Publication> {
    return this.admin.call(policyRoutes.publish, { body: { policies, ...how } });
  }
}
