import { PLATFORMS, type PolicyContent } from '@lockstep/model';
import type { PlatformAnswer, Question } from '@lockstep/protocol';
import { parseEndpoint } from '@lockstep/settings';
import { explainOnSample, type ExtensionProbe, type Probe } from '@lockstep/targets';
import { invalidField } from '../../platform/index.js';

export function probeFor({ kind, target, extension }: Question): Probe | ExtensionProbe {
  if (kind === 'connect' && !/^unix:./.test(target) && parseEndpoint(target) === null)
    throw invalidField('body.target', 'expected HOST, HOST:PORT or unix:PATH');
  if (kind === 'fetch' && parseEndpoint(target) === null)
    throw invalidField('body.target', 'expected HOST or HOST:PORT');
  if (kind === 'connect' || kind === 'read' || kind === 'write')
    return { kind, target, ...(extension !== undefined && { extension }) };
  if (extension !== undefined)
    throw invalidField('body.extension', 'it goes only with connect, read or write');
  return { kind, target } as Probe | ExtensionProbe;
}

/** Every platform is asked, the exempt ones too: "blocked" alone would hide that they run with no sandbox. */
export function answerQuestion(content: PolicyContent, probe: Probe | ExtensionProbe): PlatformAnswer[] {
  const answers = new Map<string, PlatformAnswer>();
  for (const platform of PLATFORMS) {
    const explanation = explainOnSample(content, { platform }, probe);
    const key = JSON.stringify(explanation);
    answers.set(key, { ...explanation, platforms: [...(answers.get(key)?.platforms ?? []), platform] });
  }
  return [...answers.values()];
}
