// Recorded traffic, replayed against a revision, and the words in which the command line and the console give it.
import { activityCountSchema } from '@lockstep/model';
import * as z from 'zod';

const amount = z.number().int();

export const askedBySchema = z.object({
  people: amount,
  devices: amount,
  examples: z.array(z.object({ id: z.uuid(), hostname: z.string(), user: z.string() })),
  /** How many requests they made. */
  count: amount,
  /** Only accounts that went over their share asked for it. */
  cutShort: z.literal(true).optional(),
});

const replayedHostSchema = activityCountSchema
  .pick({ kind: true, extension: true })
  .extend({ target: z.string(), ...askedBySchema.shape });
export type ReplayedHost = z.infer<typeof replayedHostSchema>;

/** `total` counts different hosts. Those of most people come first. */
const hostsSchema = z.object({
  total: amount,
  people: amount,
  devices: amount,
  commonest: z.array(replayedHostSchema),
});
export type ReplayedHosts = z.infer<typeof hostsSchema>;

/** How much was seen. Only unlisted hosts are recorded, and only where a policy has a sandbox. */
export const coverageSchema = z.object({
  days: amount,
  devices: amount,
  /** Those that are retired now, such as CI runners, and count because they recorded a host. */
  retired: amount,
  /** Those that recorded any host. */
  recorded: amount,
  /** Those that reported a revision with `learn` in that time, and for how long the median one had it. */
  learned: z.object({ devices: amount, medianSeconds: amount }),
  /** Accounts that went over their share, and have more hosts than were recorded or read. */
  cutShort: z.object({ users: amount, devices: amount }),
  /** Devices whose activity was left unread, in whole or in part, because there was too much. */
  unread: amount,
});
export type Coverage = z.infer<typeof coverageSchema>;

export const trafficSchema = z.object({
  coverage: coverageSchema,
  /** They get through today, and the revision would have blocked them. */
  blocked: hostsSchema,
  /** Unlisted, and let through only because the revision learns. */
  learning: hostsSchema,
  /** Let through only by an exception, until it ends. */
  excepted: hostsSchema,
  /** Blocked or unlisted today, and allowed by the revision. */
  allowed: hostsSchema,
  stillBlocked: hostsSchema,
  /** The revision applies to Codex too, whose traffic is not learned. */
  bindsCodex: z.literal(true).optional(),
  /** What the devices' policies list and the revision closes. Its use is not recorded, so it cannot be judged. */
  unjudged: z.object({ total: amount, entries: z.array(z.string()) }),
});
export type Traffic = z.infer<typeof trafficSchema>;

/** What becomes of each group of hosts, in the order in which they are shown. */
const FATES = {
  blocked: 'This would have blocked',
  learning: 'Once it stops learning, this would block',
  excepted: 'Once their exceptions end, this would block',
  allowed: 'This would newly allow',
  stillBlocked: 'As today, this would block',
} as const;
export type Fate = keyof typeof FATES;

function count(amount: number, singular: string, plural = `${singular}s`): string {
  return `${amount.toLocaleString('en-US')} ${amount === 1 ? singular : plural}`;
}

/** The groups that have any hosts, each with its heading. */
export function trafficGroups(traffic: Traffic): (ReplayedHosts & { fate: Fate; heading: string })[] {
  return (Object.keys(FATES) as Fate[])
    .filter((fate) => traffic[fate].total > 0)
    .map((fate) => {
      const { total, people, devices } = traffic[fate];
      const whom = `${count(people, 'person', 'people')} on ${count(devices, 'device')}`;
      return { ...traffic[fate], fate, heading: `${FATES[fate]} ${count(total, 'host')}, for ${whom}` };
    });
}

export function askedThrough({ kind, extension, cutShort }: ReplayedHost): string {
  const way = kind === 'fetch' ? 'WebFetch' : extension === undefined ? 'commands' : `extension ${extension}`;
  return cutShort ? `${way}, cut short` : way;
}

function spanText(seconds: number): string {
  if (seconds >= 2 * 86_400) return count(Math.floor(seconds / 86_400), 'day');
  if (seconds >= 3600) return count(Math.floor(seconds / 3600), 'hour');
  return 'less than an hour';
}

/** What was and was not seen, a sentence at a time. Silence is never called a clean result. */
export function coverageText({
  days,
  devices,
  retired,
  recorded,
  learned,
  cutShort,
  unread,
}: Coverage): string[] {
  if (devices === 0) return [];
  const period = `the last ${days} days`;
  const unlearned = devices - learned.devices;
  const learn =
    'To see which hosts people use, publish with learn: true and let them work for a week or two.';
  const lines = [
    recorded > 0
      ? `${recorded.toLocaleString('en-US')} of ${count(devices, 'device')} recorded unlisted hosts in ${period}.`
      : `No traffic was seen from ${count(devices, 'device')} in ${period}, so what would be blocked is not known.`,
  ];
  if (retired > 0) lines.push(`That includes ${count(retired, 'retired device')}.`);
  if (learned.devices === 0) lines.push(`No device learned in that time. ${learn}`);
  else {
    const span = `${learned.devices > 1 ? 'typically ' : ''}for ${spanText(learned.medianSeconds)}`;
    const rest = unlearned > 0 ? ' Of the rest, only what was already blocked is known.' : '';
    lines.push(
      `${learned.devices.toLocaleString('en-US')} of ${count(devices, 'device')} learned, ${span}.${rest}`,
    );
    if (recorded === 0) lines.push('Keep learn: true until people have done their usual work.');
  }
  if (cutShort.users > 0)
    lines.push(
      `${count(cutShort.users, 'account')} on ${count(cutShort.devices, 'device')} asked for more hosts than are kept, so the list is cut short.`,
    );
  if (unread > 0)
    lines.push(
      `There was too much activity to read: ${count(unread, 'device')} may have hosts that are not shown.`,
    );
  return lines;
}

/** What follows the groups: the limits of the replay. */
export function trafficNotes(traffic: Traffic): string[] {
  const { coverage, unjudged, allowed } = traffic;
  const more = unjudged.total - unjudged.entries.length;
  const closed = unjudged.entries.join(', ') + (more > 0 ? ` and ${count(more, 'other')}` : '');
  const passes = coverage.recorded > 0 && !trafficGroups(traffic).some(({ fate }) => fate !== 'allowed');
  return [
    ...(passes ? ['It would have blocked none of the hosts that were read.'] : []),
    ...coverageText(coverage),
    ...(traffic.bindsCodex ? ['Codex does not learn, so hosts that only it needs may be missing.'] : []),
    ...(unjudged.total > 0
      ? [
          `It closes ${closed}. Listed hosts are not recorded, so who uses them is not known. To find out, remove them under learn: true first.`,
        ]
      : []),
    ...(allowed.commonest.some(({ extension }) => extension !== undefined)
      ? [
          "A host under extensions.mcpServers is taken to be that of the extension which asked. Check the entry's command.",
        ]
      : []),
  ];
}
