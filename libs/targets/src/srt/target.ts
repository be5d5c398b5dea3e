// The sandbox of `lockstep-agent run`, which also confines extensions.
import { claudeCodeSettings } from '@lockstep/settings';
import { explainer } from '../claude-code/explain/explain.js';
import { sampleInput } from '../claude-code/sample.js';
import { answer, isExtensionProbe } from '../probe.js';
import type { SandboxTarget } from '../target.js';
import { renderSrt } from './render.js';

export const srt: SandboxTarget = {
  render: renderSrt,
  evaluate(content, machine) {
    const ofCommands = explainer({
      ...sampleInput(claudeCodeSettings(content), machine),
      runtime: 'srt',
      learning: content.learn && 'lets-through',
    });
    return {
      explain: (probe) =>
        isExtensionProbe(probe)
          ? answer(
              'unknown',
              'lockstep-agent run starts one command. It has no hooks, MCP servers or WebFetch. Ask this of Claude Code instead.',
            )
          : ofCommands(probe),
    };
  },
};
