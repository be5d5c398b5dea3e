// What a launch loads only when its command needs it: the proxy under a policy that may change, and the words for what
// was blocked. It runs in the launch's own process, so one command's hosts and activity never meet another's.
import type { ActivityOutcome, PolicyContent } from '@lockstep/model';
import {
  disarmSubmodule,
  followPorts,
  rulesFor,
  startSandboxProxy,
  whyNotStarted,
  whyUnlistedIsRefused,
  type NotStarted,
  type ProxyPlace,
  type SandboxProxy,
} from '@lockstep/runtime';
import { relayedPorts, type Endpoint } from '@lockstep/settings';
import { programOf, srtDomains, type EffectiveSandbox } from '@lockstep/targets';
import { loadTrust } from '@lockstep/trust';
import { allRecorded, recordLazily } from '../../activity/lazy.js';
import type { ActivityEvent } from '../../activity/record.js';
import { signsIn, signsOfPsql } from '../../host/block-signs.js';
import { Root } from '../../host/root.js';
import { markRun } from '../../threads/mark-run.js';
import { useOwnProxy } from '../extension/environment.js';
import { serverName } from '../extension/named-server.js';
import { BlockNotices } from '../run/block-notices.js';
import type { FoundCaller } from '../run/caller.js';
import { followPolicy } from '../run/follow-policy.js';
import { gitLimits } from '../run/git-limits.js';
import type { NewSubmodules } from '../run/new-submodules.js';
import { notice, noticeWhenSeen, refusal, releaseNotices } from '../run/notices.js';
import { callerOf, settingsOf, type JobPlan } from '../run/plan.js';
import '../run/jitless.js';

export { notice };

/** For what a step saw. It is counted by the launch that asked, and written when that exits. */
export async function recordAll(root: string | undefined, events: readonly ActivityEvent[]): Promise<void> {
  for (const event of events) recordLazily(Root.open(root), event);
  await allRecorded();
}

export class Supervisor {
  readonly #caller: FoundCaller;
  readonly #blocks: BlockNotices;
  #inForce: PolicyContent;
  #rules: EffectiveSandbox;
  #name: string | undefined;

  constructor(private readonly plan: JobPlan) {
    this.#caller = callerOf(plan);
    this.#blocks = new BlockNotices(this.#caller.root);
    this.#inForce = plan.content;
    this.#rules = rulesFor(settingsOf(plan.content, plan.from), plan.caller);
  }

  markThreads(): Promise<void> {
    return markRun(this.#caller.root);
  }

  /** @param failure Why the launch rejected. Null if no sandbox was planned. */
  async whyNotStarted(failure: Error | null): Promise<NotStarted> {
    const { sandbox } = this.plan;
    return sandbox.outcome === 'planned' ? whyNotStarted(sandbox, failure as Error) : sandbox;
  }

  /** What to run instead. It throws where nothing may run. */
  withoutSandbox(start: NotStarted): readonly string[] {
    if (start.outcome === 'refused') throw refusal(start.code, start.message);
    if (!this.plan.unsandboxed) throw refusal('sandbox-unavailable', `It cannot be confined: ${start.why}`);
    notice(`Running unsandboxed: ${start.why}`);
    return this.plan.unsandboxed;
  }

  /** The proxy serves its first connection only once it has the policy as that is now. */
  async startProxy({ grantedPorts, ...place }: ProxyPlace): Promise<Pick<SandboxProxy, 'serve' | 'close'>> {
    const { anchor, stored, from, caller } = this.plan;
    if (from) useOwnProxy(from.own);
    const [first, proxy] = await Promise.all([
      loadTrust(stored, anchor),
      startSandboxProxy({
        ...place,
        whyRefused: async (endpoint) => {
          const reason = await whyUnlistedIsRefused(this.#inForce.learn ? this.#rules : null, endpoint);
          if (reason === null) this.#record(endpoint, 'would-block');
          return reason;
        },
        onBlocked: (blocked) => {
          this.#record(blocked, 'blocked');
          this.#blocks.host(blocked, this.#rules, this.#inForce);
        },
      }),
    ]);
    const grant = first.ok && first.value.grant;
    if (!grant) throw new Error('the policy that it started under no longer verifies');
    const grantPorts =
      grantedPorts && followPorts(grantedPorts, relayedPorts(place.config.network.allowedDomains));
    const trust = { ...first.value, grant };
    const stopFollowing = await followPolicy(this.#caller.root, anchor, trust, ({ policy }, content) => {
      if (JSON.stringify(content) === JSON.stringify(this.#inForce)) return;
      const next = rulesFor(settingsOf(content, from), caller);
      const [before, after] = [srtDomains(this.#rules), srtDomains(next)];
      proxy.updateDomains(after);
      grantPorts?.(after.allowedDomains);
      const hasSwitched = content.learn !== this.#inForce.learn;
      [this.#rules, this.#inForce] = [next, content];
      if (hasSwitched || JSON.stringify(before) !== JSON.stringify(after)) {
        const how = content.learn ? ' It is learning, so unlisted hosts are let through and recorded.' : '';
        noticeWhenSeen(
          `New connections now follow the domain lists of ${policy.name}, revision ${policy.revision}.${how}`,
        );
      }
    });
    return {
      serve: (socket) => proxy.serve(socket),
      close() {
        stopFollowing();
        proxy.close();
      },
    };
  }

  async disarm({ top, stores }: NewSubmodules): Promise<void> {
    for (const store of stores) {
      const said = await disarmSubmodule(store, top, gitLimits(this.#inForce, this.#caller, {})).then(
        ({ parts, ending }) =>
          parts.length > 0 &&
          `held hooks or settings that git would obey outside the sandbox. Now renamed with the ending ${ending}: ${parts.join(', ')}. Read them before you put any back.`,
        ({ message }: Error) =>
          `could not be checked: ${message}. Read its hooks and config before you run git there.`,
      );
      if (said) notice(`The new submodule folder ${store} ${said}`);
    }
  }

  /**
   * Prints the notices that have waited, and a line for each block that made the command fail.
   *
   * @param said The end of its stderr. Null where that was not kept.
   */
  async finish(code: number, said: string | null): Promise<void> {
    const { sandbox, extension } = this.plan;
    const explanations = code === 0 || said === null ? [] : await this.#explain(code, said);
    releaseNotices();
    explanations.forEach(notice);
    // A hook's exit code is an answer, and its stderr goes to the model.
    if (code !== 0 && code < 127 && !extension && sandbox.outcome === 'planned')
      this.#blocks.paths([...this.#rules.dropped, ...sandbox.dropped], this.#inForce);
    await allRecorded();
  }

  async #explain(code: number, said: string): Promise<string[]> {
    const [{ command, env }, caller] = [this.plan, this.#caller];
    const printed = signsIn(said, command.join(' '));
    const signs = printed.length > 0 ? printed : signsOfPsql(command, env, code);
    if (signs.length === 0) return [];
    const { blockLines } = await import('../run/block-lines.js');
    return blockLines(signs, {
      root: caller.root,
      runtime: 'srt',
      content: this.#inForce,
      caller,
      folder: process.cwd(),
    });
  }

  #record({ host, port }: Endpoint, outcome: ActivityOutcome): void {
    const [{ from }, caller] = [this.plan, this.#caller];
    // No part of a shell command is recorded, not even its first word.
    if (from && from.kind !== 'shell-command')
      this.#name ??=
        (from.kind === 'server' && serverName({ caller }, from.line)) || (programOf(from.line) ?? 'unnamed');
    recordLazily(caller.root, { kind: 'connect', host, port, outcome, extension: this.#name });
  }
}
