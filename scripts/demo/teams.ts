// The demo's company: its teams, and what is on their machines.
import type { Platform } from '@lockstep/model';
import type { HabitName, Profile } from '../fleet/profile.js';
import type { ToolkitName } from '../fleet/toolkits.js';

type Weights<T extends string> = Partial<Record<T, number>>;

interface Team {
  share: number;
  platforms: Weights<Platform>;
  habits: Weights<HabitName>;
  toolkits: Weights<ToolkitName>;
}

const TEAMS = {
  engineering: {
    share: 0.5,
    platforms: { macos: 60, linux: 28, wsl: 10, windows: 2 },
    habits: {
      clean: 58,
      extraHosts: 13,
      dockerOutside: 9,
      sandboxOff: 5,
      reopensKube: 5,
      rivalDropIn: 3,
      noBubblewrap: 2,
      unreadProject: 2,
      unknownClient: 1,
      openFolder: 1,
      shadowed: 1,
    },
    toolkits: { none: 18, web: 42, backend: 33, remoteNotes: 3, hookWithArgs: 2, languagePlugin: 2 },
  },
  research: {
    share: 0.12,
    platforms: { linux: 60, macos: 40 },
    habits: { clean: 52, extraHosts: 18, dockerOutside: 16, writesCloudKeys: 8, allSockets: 6 },
    toolkits: { none: 70, notebooks: 30 },
  },
  contractors: {
    share: 0.13,
    platforms: { macos: 55, wsl: 30, linux: 15 },
    habits: { clean: 68, sandboxOff: 12, extraHosts: 10, shadowed: 5, unknownClient: 5 },
    toolkits: { none: 65, web: 35 },
  },
  ci: {
    share: 0.15,
    platforms: { linux: 92, macos: 8 },
    habits: { clean: 84, dockerOutside: 11, noBubblewrap: 5 },
    toolkits: { none: 100 },
  },
  support: {
    share: 0.1,
    platforms: { linux: 45, wsl: 25, macos: 10, windows: 20 },
    habits: { clean: 88, extraHosts: 12 },
    toolkits: { none: 92, remoteNotes: 8 },
  },
} satisfies Record<string, Team>;

export type TeamName = keyof typeof TEAMS;

/** Multiples of an irrational `stride` spread evenly, so even a small team has its mix, and the same one each time. */
function pick<T extends string>(weights: Weights<T>, index: number, stride: number): T {
  const entries = Object.entries(weights) as [T, number][];
  let left = ((index * stride) % 1) * entries.reduce((sum, [, weight]) => sum + weight, 0);
  const found = entries.find(([, weight]) => (left -= weight) < 0);
  if (!found) throw new Error('A team needs a weight above zero.');
  return found[0];
}

/** `size` profiles in all. */
export function teamsOf(size: number): [TeamName, Profile[]][] {
  let [shares, made] = [0, 0];
  return (Object.entries(TEAMS) as [TeamName, Team][]).map(
    ([name, { share, platforms, habits, toolkits }]) => {
      const length = Math.round((shares += share) * size) - made;
      const profiles = Array.from({ length }, (_, index): Profile => {
        const habit = pick(habits, index, (Math.sqrt(5) - 1) / 2);
        const platform = habit === 'noBubblewrap' ? 'linux' : pick(platforms, index, Math.SQRT2);
        const toolkit = pick(toolkits, index, Math.sqrt(3));
        made += 1;
        return { platform, habit, toolkit, account: name === 'ci' ? 'runner' : `user-${made}` };
      });
      return [name, profiles];
    },
  );
}
