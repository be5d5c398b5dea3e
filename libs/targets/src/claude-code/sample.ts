// Claude Code on a machine that has only the policy, for when there is no real device to ask.
import type { JsonObject, PolicyContent } from '@lockstep/model';
import { isExtensionProbe } from '../probe.js';
import { SAMPLE_FILE, sampleFolders, type Evaluator, type SampleMachine } from '../target.js';
import { cleanDevice, evaluateDevice } from './device/evaluate.js';
import { explainer } from './explain/explain.js';
import type { ExplainInput } from './explain/start.js';
import { installedPolicy, learningOf } from './extensions/confinement.js';
import { explainExtension } from './extensions/explain.js';
import { policySource, type SettingsSource } from './sources/source.js';

/** The policy is installed with its launcher, so that extensions can be probed too. */
export function evaluateSample(content: PolicyContent, machine: SampleMachine): Evaluator {
  const policy = installedPolicy(content, SAMPLE_FILE, machine.platform);
  const input = { ...sampleInput(policy.settings, machine), learning: learningOf(policy, machine.platform) };
  let ofCommands: ReturnType<typeof explainer> | undefined;
  return {
    locks() {
      const { platform, sandbox = { state: 'available' }, clients = [] } = machine;
      return evaluateDevice({ ...cleanDevice(platform, policy, [...input.sources]), sandbox, clients }).locks;
    },
    explain: (probe) =>
      isExtensionProbe(probe)
        ? explainExtension(input, policy, probe)
        : (ofCommands ??= explainer(input))(probe),
  };
}

/** `settings` are the managed ones. */
export function sampleInput(
  settings: JsonObject,
  machine: SampleMachine,
  userSettings?: JsonObject,
): ExplainInput {
  const folders = sampleFolders(machine.platform);
  const { requiredMinimumVersion: _least, requiredMaximumVersion: _most, ...unbounded } = settings;
  const sources: SettingsSource[] = [policySource(machine.clients ? settings : unbounded, SAMPLE_FILE)];
  if (userSettings) {
    const file = `${folders.home}/.claude/settings.json`;
    sources.push({ scope: 'user', file, state: 'read', settings: userSettings });
  }
  return { runtime: 'claude-code', ...machine, ...folders, sources };
}
