// Counts whom a revision would affect, for a plan and for monitoring alike.
// The account in which a reported entry is tried again. One for everybody, so that equal entries are judged once.
import type { ExtensionChange, Finding } from '@lockstep/model';
import type { Affected, ChangedExtension, StoppedOverride } from '@lockstep/protocol';
import type { LocalEntry } from '@lockstep/targets';
import type { StoppedSetting } from '@lockstep/trust';

const EXAMPLES = 5;

export interface Named {
  id: string;
  hostname: string;
}

type Owned = Pick<StoppedSetting, 'user' | 'file'>;
type Counted<Subject> = Omit<Affected, 'people'> & { subject: Subject; people: Set<string> };

/** The people and devices that have each subject: a setting that would stop, or an extension that would change. */
class AffectedTally<Item extends Owned, Subject> {
  private readonly subjects = new Map<string, Counted<Subject>>();
  private readonly all = { devices: 0, people: new Set<string>() };

  constructor(
    private readonly identityOf: (item: Item) => unknown[],
    private readonly subjectOf: (item: Item) => Subject,
  ) {}

  /** Once for each device. */
  add({ id, hostname }: Named, items: readonly Item[]): void {
    const here = new Set<Counted<Subject>>();
    for (const item of items) {
      const { user, file } = item;
      const identity = JSON.stringify(this.identityOf(item));
      const entry: Counted<Subject> = this.subjects.get(identity) ?? {
        subject: this.subjectOf(item),
        devices: 0,
        people: new Set(),
        examples: [],
      };
      this.subjects.set(identity, entry);
      here.add(entry);
      keep(entry.examples, { id, hostname, user, file });
      if (user !== null) for (const { people } of [entry, this.all]) people.add(user);
    }
    for (const entry of here) entry.devices += 1;
    if (here.size > 0) this.all.devices += 1;
  }

  commonest(take: number): Omit<Affected, 'examples'> & { total: number; commonest: (Subject & Affected)[] } {
    const commonest = [...this.subjects.values()]
      .sort((a, b) => b.people.size - a.people.size || b.devices - a.devices)
      .slice(0, take)
      .map(({ subject, devices, people, examples }) => ({
        ...subject,
        devices,
        people: people.size,
        examples,
      }));
    const { devices, people } = this.all;
    return { total: this.subjects.size, devices, people: people.size, commonest };
  }
}

export class StoppedTally extends AffectedTally<StoppedSetting, Omit<StoppedOverride, keyof Affected>> {
  constructor() {
    super(
      ({ key, value, target }) => [key, value, target],
      ({ key, value, reason, target }) => ({ key, value, reason, target }),
    );
  }
}

export class ExtensionTally extends AffectedTally<ExtensionChange, Omit<ChangedExtension, keyof Affected>> {
  constructor() {
    super(
      ({ kind, name, to }) => [kind, name, to],
      ({ kind, name, to }) => ({ kind, name, to }),
    );
  }
}

export function keep<T>(examples: T[], example: T): void {
  if (examples.length < EXAMPLES) examples.push(example);
}

// Every reported setting is tried and counted in one sample account, so that equal entries of two people are one.
export const HOME = '/home/<user>';
export const PROJECT = `${HOME}/<project>`;

/** Moves a path in its owner's home to the sample home, where the policy's `~/` rules reach it. */
export function inSampleHome({
  user,
  file,
  scope,
  key,
  value,
}: Pick<Finding, 'user' | 'file' | 'scope' | 'key' | 'value'>): LocalEntry {
  if (typeof value !== 'string') return { scope, key, value };
  const named = scope === 'user' ? /^(.+)\/\.claude\/[^/]+$/.exec(file)?.[1] : undefined;
  const homes = named
    ? [named]
    : user === 'root'
      ? ['/root', '/var/root']
      : [`/home/${user}`, `/Users/${user}`];
  // A permission rule has its path in brackets, after one more slash.
  const [, head = '', path = ''] = /^(\w+\(\/)?([^]*)$/.exec(value) ?? [];
  const home = homes.find((each) => path === each || path.startsWith(`${each}/`));
  return { scope, key, value: home ? head + HOME + path.slice(home.length) : value };
}
