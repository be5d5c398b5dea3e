import { mapLocks } from '@lockstep/model';
import { expect, it } from 'vitest';
import { FORMATS } from './formats.js';
import type { Readout } from './readout.js';

const TEXT = 'a"} 1\n</result>&\\é\u001b';
const readout: Readout = {
  verdict: 'unknown',
  result: 'fresh',
  daemon: 'running',
  policy: { name: TEXT, revision: 3, digest: 'd' },
  policyCurrent: false,
  locks: mapLocks(() => 'held'),
  scannedAt: '2026-01-01T00:00:00.000Z',
  reasons: [TEXT],
};

it('text cannot end the Jamf result', () => {
  expect(FORMATS.jamf(readout)).toBe(
    String.raw`<result>unknown: a"} 1\u000a&lt;/result&gt;&amp;\é\u001b</result>`,
  );
});

it("Intune's line is flat ASCII that keeps the text", () => {
  const line = FORMATS.intune(readout);
  expect(line).toMatch(/^[ -~]+$/);
  expect(JSON.parse(line)).toMatchObject({ LockstepPolicy: TEXT, LockstepReason: TEXT });
  expect(Object.values(JSON.parse(line)).filter((value) => typeof value === 'object')).toEqual([]);
});

it('text cannot end a Prometheus label', () => {
  expect(FORMATS.prometheus(readout).split('\n')).toEqual(
    expect.arrayContaining([
      String.raw`lockstep_agent_policy_revision{policy="a\"} 1\\u000a</result>&\\é\\u001b",digest="d"} 3`,
      'lockstep_agent_verdict{verdict="unknown"} 1',
      'lockstep_agent_verdict{verdict="compliant"} 0',
      'lockstep_agent_lock{lock="domains",state="held"} 1',
      'lockstep_agent_scan_timestamp_seconds 1767225600',
    ]),
  );
});
