// A report's result in one line.
import { VERDICTS } from '@lockstep/model';
import { percent, TIME_VERDICTS, type TimeVerdict, type Totals } from '@lockstep/protocol';
import { count } from '@lockstep/terminal';

export const VERDICT_WORDS: Record<TimeVerdict, string> = {
  compliant: 'compliant',
  excepted: 'under a command exception',
  'non-compliant': 'non-compliant',
  exempt: 'exempt',
  unknown: 'unknown',
};

export function headlineOf(totals: Totals): string {
  return verdictsText(totals) + domainsOffText(totals);
}

/**
 * A device that learns is compliant, which alone would read as if it reached only listed hosts. One with no policy has
 * its sandbox off too, and is not counted as compliant, so it needs no such words.
 */
function domainsOffText({ locks: { domains, sandbox }, denominatorMs }: Totals): string {
  const off = domains.time?.offMs ?? domains.states.off;
  if (off <= (sandbox.time?.offMs ?? sandbox.states.off)) return '';
  const extent = domains.time
    ? `for ${percent(off, denominatorMs)} of the time`
    : `on ${count(off, 'device')}`;
  return ` The domain lock was off ${extent}, as it is while a policy learns.`;
}

/** For a period it speaks of all of it, since a fleet that is sound on the last day may not have been before. */
function verdictsText(totals: Totals): string {
  const { devices, verdictMs, denominatorMs, devicesWithLapses, devicesNeverObserved } = totals;
  if (!verdictMs) return `${[count(devices, 'device'), ...endCounts(totals)].join(', ')}.`;
  if (denominatorMs === 0) return `${count(devices, 'device')}, with no time in the period.`;
  const shares = TIME_VERDICTS.filter((name) => name === 'compliant' || verdictMs[name] > 0).map(
    (name) => `${percent(verdictMs[name], denominatorMs)} ${VERDICT_WORDS[name]}`,
  );
  const unseen = devicesNeverObserved > 0 ? `, ${devicesNeverObserved} never observed` : '';
  return `Device time over the period: ${shares.join(', ')}. ${count(devices, 'device')}, ${devicesWithLapses} with a lapse${unseen}.`;
}

/** The devices by their state at the end of the period, such as "3 compliant". */
export function endCounts({ verdicts, retired, relabelled }: Totals): string[] {
  const counts = [
    ...VERDICTS.map((name) => [name, verdicts[name]] as const),
    ...Object.entries({ retired, relabelled }),
  ];
  return counts.flatMap(([name, amount]) => (amount > 0 ? `${amount} ${name}` : []));
}
