// A scratch account with many real project folders, and a `.claude.json` that is rewritten as the client does it.
import { randomUUID } from 'node:crypto';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import type { PolicyContent } from '@lockstep/model';
import { compilePolicies } from '@lockstep/policy';
import type { ScratchDevice } from '../../test/support/device.js';

/** The baseline policy, with these lines before it and these hosts among its own. */
export function baseline(lines = '', hosts: readonly string[] = []): PolicyContent {
  const file = 'policies/baseline.yaml';
  const text =
    lines +
    readFileSync(file, 'utf8').replace(/ +- git.example.com\n/, (line) =>
      [line, ...hosts.map((host) => line.replace('git.example.com', host))].join(''),
    );
  const [policy] = compilePolicies([{ file, text }], []).policies;
  if (!policy) throw new Error(`${file} does not compile.`);
  return policy.content;
}

export function writeAccounts(device: ScratchDevice, names: readonly string[]): void {
  const lines = names.map((name, index) => `${name}:x:${42_000 + index}:100::/home/${name}:/bin/sh\n`);
  device.write('/etc/passwd', lines.join(''));
}

/** What the client notes of a project's last session. */
function lastSession(turn: number): object {
  const tokens = {
    inputTokens: 1200 + turn,
    outputTokens: 8400 + turn,
    cacheReadInputTokens: 910_000 + turn,
  };
  return {
    lastCost: 0.4183 + turn / 97,
    lastAPIDuration: 81_234 + turn,
    lastToolDuration: 12_345 + turn,
    lastDuration: 412_345 + turn,
    lastLinesAdded: turn % 300,
    lastLinesRemoved: turn % 70,
    lastTotalInputTokens: tokens.inputTokens,
    lastTotalOutputTokens: tokens.outputTokens,
    lastTotalCacheReadInputTokens: tokens.cacheReadInputTokens,
    lastModelUsage: { 'a-model': { ...tokens, costUSD: turn / 97 } },
    lastSessionId: randomUUID(),
  };
}

export class Workstation {
  readonly projects: Record<string, Record<string, unknown>> = {};
  private turn = 0;

  constructor(
    private readonly device: ScratchDevice,
    private readonly name: string,
    projects: number,
  ) {
    device.write(`/home/${name}/.claude/settings.json`, { sandbox: { excludedCommands: ['docker *'] } });
    for (let index = 0; index < projects; index++) this.addProject();
    this.rewrite();
  }

  /** Makes its folder, and lists it from the next rewrite on. */
  addProject(): string {
    const index = Object.keys(this.projects).length;
    const folder = `/home/${this.name}/src/project${index}`;
    this.device.write(`${folder}/.git/HEAD`, 'ref: refs/heads/main\n');
    this.device.write(`${folder}/.claude/settings.json`, {
      sandbox: { network: { allowedDomains: ['own.test'] } },
    });
    this.device.write(`${folder}/.claude/settings.local.json`, {
      permissions: { allow: ['Bash(npm test)'] },
    });
    this.projects[folder] = {
      allowedTools: [],
      mcpContextUris: [],
      mcpServers: {},
      enabledMcpjsonServers: [],
      disabledMcpjsonServers: [],
      hasTrustDialogAccepted: true,
      projectOnboardingSeenCount: 2,
      hasClaudeMdExternalIncludesApproved: false,
      exampleFiles: ['main.ts', 'server.ts', 'README.md'],
      ...lastSession(index),
    };
    return folder;
  }

  /** Changes counters, costs and times. Every second rewrite is by a rename, and the others are in place. */
  rewrite(): void {
    const { projects, device, name } = this;
    const turn = this.turn++;
    const entries = Object.values(projects);
    Object.assign(entries[turn % entries.length] ?? {}, lastSession(turn));
    const state = {
      numStartups: 400 + turn,
      promptQueueUseCount: turn,
      tipsHistory: { [`tip-${turn % 7}`]: turn },
      changelogLastFetched: Date.now(),
      lastSeenAt: new Date().toISOString(),
      projects,
    };
    const file = device.path(`/home/${name}/.claude.json`);
    const draft = turn % 2 === 0 ? file : `${file}.tmp.${turn}`;
    writeFileSync(draft, JSON.stringify(state, null, 2));
    renameSync(draft, file);
  }
}
