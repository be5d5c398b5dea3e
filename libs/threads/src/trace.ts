/** A git call or a forge lookup that really ran. An answer from a cache leaves none. */
export type CallSpan = { outcome: string; ms: number } & (
  | { name: 'git'; command: string; folder: string; role: 'checkout' | 'project' }
  | { name: 'forge'; repository: string; branch: string }
);

/** One sweep of one worker. */
export interface SweepSpan {
  name: 'discovery' | 'settlement';
  trigger: string;
  threads: number;
  ms: number;
  children: CallSpan[];
  warnings: string[];
}

export async function traceSweep(
  name: SweepSpan['name'],
  trigger: string,
  sweep: (span: SweepSpan) => Promise<void>,
): Promise<SweepSpan> {
  const started = performance.now();
  const span: SweepSpan = { name, trigger, threads: 0, ms: 0, children: [], warnings: [] };
  await sweep(span);
  return { ...span, ms: Math.round(performance.now() - started) };
}
