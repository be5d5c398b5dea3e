// The server talks to the identity provider. It then sends the browser to a loopback port of this command, with a
// code that is useless without the verifier that never left this process.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { serverUrl, signInRoutes, type Client } from '@lockstep/protocol';
import { CommandError, plain } from '@lockstep/terminal';
import { newSecret, sha256Hex } from '@lockstep/trust';

const PATIENCE_MS = 10 * 60_000;
const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer' };

export async function signInWithBrowser(client: Client, startUrl: string): Promise<string> {
  // The server's word goes to the desktop's opener, so it must be a web address.
  const url = new URL(serverUrl(startUrl));
  const verifier = newSecret();
  const challenge = sha256Hex(verifier);
  const listener = createServer();
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  try {
    url.search = `port=${(listener.address() as AddressInfo).port}&challenge=${challenge}`;
    process.stderr.write(`Sign in with a browser on this machine:\n\n  ${plain(url.href)}\n\n`);
    if (process.stdin.isTTY) openBrowser(url.href);
    const code = await codeFrom(listener, challenge);
    return (await client.call(signInRoutes.redeem, { body: { code, verifier } })).token;
  } finally {
    listener.close().closeAllConnections();
  }
}

function codeFrom(listener: Server, challenge: string): Promise<string> {
  return new Promise((resolve, reject) => {
    const fail = (why: string): void => reject(new CommandError('sign-in-failed', why));
    setTimeout(() => fail('Nobody signed in within ten minutes.'), PATIENCE_MS).unref();
    listener.on('request', (request, response) => {
      const query = new URLSearchParams(request.url?.replace(/^[^?]*/, ''));
      if (query.get('challenge') !== challenge) return void response.writeHead(404).end();
      const code = query.get('code');
      response.once('close', () => (code ? resolve(code) : fail(query.get('error') ?? 'No code came back.')));
      response
        .writeHead(200, { 'content-type': 'text/plain; charset=utf-8' })
        .end(`${code ? 'Signed in' : 'Not signed in'}. Close this page and return to the terminal.\n`);
    });
  });
}

/** The address is printed too, so a machine with no opener loses nothing. */
function openBrowser(url: string): void {
  spawn(OPENERS[process.platform] ?? 'xdg-open', [url], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}
