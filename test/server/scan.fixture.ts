// Reports as a scan makes them: the evaluator's own locks and findings, under the policy that the device holds.
import { evaluateDevice } from '@lockstep/effective';
import type { Survey } from '@lockstep/settings';
import { claudeCodeSettings } from '@lockstep/targets';
import { device as snapshotOf } from '../../libs/effective/src/device/device.fixture.js';
import type { TestDevice } from './device.fixture.js';

/** `files` holds the `user`, `project` and `local` settings of one account. */
export async function reportScan(
  device: TestDevice,
  files: object = {},
  survey: Partial<Survey> = {},
  name = 'dev',
) {
  await device.sync();
  const policy = claudeCodeSettings(device.trust.grant!.revision.content);
  const { sandbox = { state: 'available' }, clients = [] } = survey;
  const snapshot = snapshotOf({ policy, ...files }, { platform: device.machine.platform, sandbox, clients });
  snapshot.users[0].name = name;
  const { locks, findings, outside } = evaluateDevice(snapshot);
  const counts = { accounts: 1, projects: 1, omittedFindings: 0 };
  await device.report({
    locks,
    findings,
    survey: { sandbox, clients, shadowedBy: [], outside, ...counts, ...survey },
  });
}
