import type { ExtensionHolder, FleetExtension } from '@lockstep/protocol';
import type { Extension, Survey } from '@lockstep/model';
import { count, style, table } from '@lockstep/terminal';

type Judged = Pick<Extension, 'state'> & { permitted?: boolean };

/** In the server's order. */
const HEADINGS = {
  unconfined: style.red('Unconfined, and not permitted by the policy:'),
  permitted: 'Unconfined, but permitted. These break no lock:',
  confined: 'Confined:',
  blocked: 'Blocked by the policy:',
};

const groupOf = ({ state, permitted }: Judged): string => (permitted ? 'permitted' : state);

function stateCell({ state, permitted }: Judged): string {
  return permitted ? `${state} (permitted)` : state;
}

export function fleetSections(extensions: readonly FleetExtension[]): string[] {
  return Object.entries(HEADINGS).flatMap(([group, heading]) => {
    const rows = extensions
      .filter((extension) => groupOf(extension) === group)
      .map(({ devices, users, kind, name }) => [devices, users, kind, name]);
    return rows.length > 0
      ? `${style.bold(heading)}\n${table(['devices', 'users', 'kind', 'name'], rows, '  ')}`
      : [];
  });
}

export function holdersTable(holders: readonly ExtensionHolder[]): string {
  return table(
    ['device', 'hostname', 'user', 'kind', 'state', 'program', 'file'],
    holders.map((holder) => {
      const { device, user, kind, program, file } = holder;
      return [device.id.slice(0, 8), device.hostname, user, kind, stateCell(holder), program ?? '-', file];
    }),
  );
}

/** One device's, as its last scan found them. */
export function deviceExtensionsSection({ extensions, omittedExtensions = 0 }: Survey): string {
  if (!extensions) return 'Its extensions are not known: its agent does not list them.';
  const rows = extensions.map((extension) => {
    const { name, kind, user, program, file } = extension;
    return [name, kind, stateCell(extension), user, program ?? '-', file];
  });
  const lines = [
    ...(rows.length > 0 ? [table(['extension', 'kind', 'state', 'user', 'program', 'file'], rows)] : []),
    ...(omittedExtensions > 0
      ? [`${count(omittedExtensions, 'more extension')} did not fit in the report.`]
      : []),
  ];
  return lines.join('\n') || 'No extension was found.';
}
