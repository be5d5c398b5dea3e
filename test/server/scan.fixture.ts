// Reports as a scan makes them: the evaluator's own locks, findings and extensions, under the policy that the device holds.
import { evaluateDevice, installedPolicy, type DeclaredExtension } from '@lockstep/targets';
import type { Survey } from '@lockstep/model';
import { device as snapshotOf } from '../../libs/targets/src/claude-code/device/device.fixture.js';
import type { TestDevice } from './device.fixture.js';

/** `files` holds the `user`, `project` and `local` settings of one account, and the extensions `declared` elsewhere. */
export async function reportScan(
  device: TestDevice,
  { declared, ...files }: Record<string, unknown> & { declared?: DeclaredExtension[] } = {},
  survey: Partial<Survey> = {},
  name = 'dev',
) {
  await device.sync();
  const { platform } = device.machine;
  const policy = installedPolicy(device.trust.grant!.revision.content, '', platform);
  const { sandbox = { state: 'available' }, clients = [] } = survey;
  const snapshot = snapshotOf({ policy: policy.settings, ...files }, { platform, sandbox, clients });
  snapshot.policy = { ...policy, file: snapshot.policy!.file };
  Object.assign(snapshot.users[0], { name, extensions: declared });
  const { locks, findings, outside, extensions } = evaluateDevice(snapshot);
  const counts = { accounts: 1, projects: 1, omittedFindings: 0 };
  await device.report({
    locks,
    findings,
    survey: { sandbox, clients, shadowedBy: [], outside, extensions, ...counts, ...survey },
  });
}
