import { deviceRoutes, type Client } from '@lockstep/protocol';
import { CommandError } from '@lockstep/terminal';

export const DEVICE = ['<device>', 'its id, the start of its id, or its hostname'] as const;

/** The id of the one device that `name` means. Devices choose their own hostnames, so a whole id always wins. */
export async function findDevice(client: Client, name: string): Promise<string> {
  if (/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(name)) return name.toLowerCase();
  const { items } = await client.call(deviceRoutes.list, { query: { name, limit: 10 } });
  const [match, ...others] = items;
  if (!match) throw new CommandError('not-found', `No device has the id or hostname "${name}".`);
  if (others.length > 0) {
    const ids = items.map(({ id }) => id).join(', ');
    throw new CommandError('ambiguous', `"${name}" fits several devices. Give one id: ${ids}.`);
  }
  return match.id;
}
