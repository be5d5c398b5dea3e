// Finds the refused hosts in what a client tells its hooks. A command can print any of it, so each is only a claim
// until it is checked against the policy.
import { textAt, type Json } from '@lockstep/model';
import { isLoopback, type Endpoint } from '@lockstep/settings';
import { CODEX_TRANSCRIPT } from '../../targets/activity-hook.js';
import { parsed } from '../extension/hook-answer.js';

const OPENING = '<sandbox_violations>';
const BY_PROXY = /CONNECT tunnel failed, response 403|Received HTTP code 403 from proxy/;

/** From Claude Code's event after a command. Its own list comes last, after anything that the command printed. */
export function violationsIn(event: Json | undefined): Endpoint[] {
  const text = textAt(event, 'tool_response', 'stderr') ?? textAt(event, 'error') ?? '';
  const list = text.includes(OPENING) ? text.slice(text.lastIndexOf(OPENING)) : '';
  return [...list.matchAll(/^deny network-outbound (\S{1,260}):(\d{1,5})(?: |$)/gm)].map(
    ([, host = '', port]) => ({ host, port: Number(port) }),
  );
}

/** A background command that Claude Code says was refused some hosts. It does not say which. */
export interface BackgroundBlock {
  outputFile: string;
  /** The command, or the model's description of it. */
  summary: string;
  count: number;
}

export function backgroundBlocksIn(event: Json | undefined): BackgroundBlock[] {
  return (textAt(event, 'prompt') ?? '').split('<task-notification>').flatMap((notice) => {
    const outputFile = /^<output-file>(\/.{1,1000}\/tasks\/\w+\.output)<\/output-file>$/m.exec(notice)?.[1];
    const end = /; the sandbox blocked (\d{1,4}) sites?[^<]{0,200}<\/summary>/.exec(notice);
    if (!outputFile || !end) return [];
    return [
      { outputFile, summary: notice.slice(notice.indexOf('<summary>'), end.index), count: Number(end[1]) },
    ];
  });
}

/** The hosts that a tool's errors say a proxy refused. Some tools name none, and then those in the command are taken. */
export function likelyHosts(output: string, command: string): Endpoint[] {
  const errors = output.split('\n').filter((line) => BY_PROXY.test(line));
  const named = addressesIn(errors.join(' '));
  return named.length > 0 ? named : addressesIn(command);
}

function addressesIn(text: string): Endpoint[] {
  const urls = text.matchAll(
    /\bhttp(s?):\/\/(?:[^\s/@]{0,500}@)?([\w.-]{1,253})(?::(\d{1,5}))?(?=[\s/?#'"&;|)]|$)/g,
  );
  const endpoints = [...urls]
    .map(([, secure, host = '', port]) => ({ host, port: Number(port ?? (secure ? 443 : 80)) }))
    .filter(({ host }) => !isLoopback(host));
  return [...new Map(endpoints.map((each) => [`${each.host}:${each.port}`, each])).values()];
}

export interface CodexRefusal extends Endpoint {
  /** Text that only its line of the transcript has. */
  mark: string;
}

/** Codex names no port. It is that of the host's address in the command, or else 443. */
export function codexRefusalsIn(transcript: string): CodexRefusal[] {
  const [lines, isRefusal] = [transcript.split('\n'), new RegExp(CODEX_TRANSCRIPT.refusal)];
  return lines.flatMap((line, at) => {
    const entry = line.includes('Network access to ') && isRefusal.test(line) ? parsed(line) : undefined;
    if (entry === undefined) return [];
    const [, host = ''] =
      /Network access to \\"([^"\\]{1,260})\\"/.exec(textAt(entry, 'payload', 'output') ?? '') ?? [];
    const id = `"call_id":${JSON.stringify(textAt(entry, 'payload', 'call_id'))}`;
    const call = lines.slice(0, at).findLast((each) => each.includes(id)) ?? '';
    const port = addressesIn(call.replaceAll('\\', ' ')).find(
      (each) => each.host.toLowerCase() === host,
    )?.port;
    return [{ host, port: port ?? 443, mark: line.slice(0, line.indexOf('"output":')).slice(0, 300) }];
  });
}
