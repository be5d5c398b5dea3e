// A page of a compliance report. The server makes it from its history, and `evidence verify` from a bundle.
import type { DeviceCompliance, RevisionTime, RosterEntry, TrendStep } from '@lockstep/protocol';
import { currentProofs, type RuntimeProof } from '@lockstep/trust';
import type { Observed } from '../history/observation.js';
import { iso, type Span, type Window } from '../history/window.js';
import type { LabelledSpan, Service } from './labels.js';
import { RevisionTimes } from './revision-times.js';
import { tally } from './tally.js';
import { Trend } from './trend.js';

export type Enrolled = Service & Pick<DeviceCompliance, 'id' | 'hostname' | 'serial' | 'platform' | 'owner'>;

/** A device that a report or a bundle covers, and for which times. */
export interface SelectedDevice extends Enrolled {
  spans: LabelledSpan[];
}

export interface DeviceRecords {
  device: SelectedDevice;
  observations: readonly Observed[];
  excepted: readonly Span[];
  /** The last that it reported before the end of its spans. */
  proofs: readonly RuntimeProof[] | undefined;
}

export interface DevicesPage {
  items: DeviceCompliance[];
  trend: TrendStep[];
  revisionTimes: RevisionTime[];
}

export function devicesPage(
  records: Iterable<DeviceRecords>,
  window: Window & { keptFrom: number },
): DevicesPage {
  const [trend, revisions] = [new Trend(window), new RevisionTimes()];
  const items = Array.from(records, ({ device, observations, excepted, proofs }): DeviceCompliance => {
    const { platform, owner, spans, enrolledMs, revokedMs, retiredMs } = device;
    const counted = { enrolledMs, revokedMs, retiredMs, spans, excepted };
    const figures = tally(counted, observations, window, trend, revisions);
    const { id, hostname, serial, enrolledAt, revokedAt, retiredAt } = rosterEntryOf(device);
    // Each field is named, because spreading objects would take longer than the tally.
    return {
      id,
      hostname,
      serial,
      enrolledAt,
      revokedAt,
      retiredAt,
      platform,
      owner,
      labels: lastSpanOf(device).labels,
      verdict: figures.verdict,
      policy: figures.policy,
      labelled: figures.labelled,
      denominatorMs: figures.denominatorMs,
      locks: figures.locks,
      proofs: currentProofs({ policy: figures.policy, proofs }),
      unvouched: figures.unvouched,
      behindMs: figures.behindMs,
      gapMs: figures.gapMs,
      olderAgent: figures.olderAgent,
      lapses: figures.lapses,
      revisions: figures.revisions,
    };
  });
  return { items, trend: trend.steps, revisionTimes: revisions.all };
}

export function lastSpanOf({ spans }: SelectedDevice): LabelledSpan {
  return spans.at(-1) as LabelledSpan;
}

export function rosterEntryOf({
  id,
  hostname,
  serial,
  enrolledMs,
  revokedMs,
  retiredMs,
}: Enrolled): RosterEntry {
  return {
    id,
    hostname,
    serial,
    enrolledAt: iso(enrolledMs),
    revokedAt: revokedMs === null ? null : iso(revokedMs),
    retiredAt: retiredMs === null ? null : iso(retiredMs),
  };
}
