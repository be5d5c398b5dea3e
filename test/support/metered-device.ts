// A scratch device with many projects, enrolled with a real server through a proxy that records what it sends.
import { enrollmentRoutes, policyRoutes } from '@lockstep/protocol';
import { startProxy } from '../faults/proxy.js';
import { scratchDevice } from './device.js';
import type { TestServer } from './server.js';
import { FOUR_LOCKS } from './workstation.js';

export type MeteredDevice = Awaited<ReturnType<typeof meteredDevice>>;

export const projectFolder = (index: number): string => `/home/dev/src/project${index}`;

/** Each project has a finding of its own. `build` is as for `scratchDevice`. */
export async function meteredDevice(server: TestServer, projects: number, build?: string) {
  const device = scratchDevice('laptop-1', build);
  const folders = Array.from({ length: projects }, (_, index) => projectFolder(index));
  device.write('/etc/passwd', 'dev:x:41001:41001::/home/dev:/bin/sh\n');
  device.write('/home/dev/.claude.json', {
    projects: Object.fromEntries(folders.map((folder) => [folder, { hasTrustDialogAccepted: true }])),
  });
  for (const [index, folder] of folders.entries())
    device.write(`${folder}/.claude/settings.json`, {
      sandbox: { network: { allowedDomains: [`p${index}.test`] } },
    });

  const text = JSON.stringify({ name: 'metered', hardening: 'none', settings: FOUR_LOCKS });
  // A release's reply may lack fields that today's has.
  const publish = { ...policyRoutes.publish, response: policyRoutes.publish.response.pick({}) };
  await server.client.call(publish, { body: { policies: [{ file: 'metered.json', text }] } });
  const { token } = await server.client.call(enrollmentRoutes.create, { body: {} });
  const requests: string[] = [];
  const proxy = await startProxy([Number(new URL(server.url).port)], (request) => requests.push(request));
  const { device: id } = (await device.enroll({ url: proxy.url, token })) as { device: string };
  return {
    ...device,
    id,
    proxy,
    /** Runs `sync`, and gives every byte that it sent, headers included. */
    async sync(): Promise<string> {
      requests.length = 0;
      const { stdout, stderr } = await device.agent(['sync', '--json']);
      if ('error' in JSON.parse(stdout)) throw new Error(stdout + stderr);
      return requests.join('');
    },
    remove(): void {
      proxy.close();
      device.remove();
    },
  };
}
