import { newerAgentText, type policyRoutes } from '@lockstep/protocol';
import { notifications } from '@mantine/notifications';
import { useChange, type Change, type ChangeOptions } from '../../api/use-change.js';

type Publishing = typeof policyRoutes.publish | typeof policyRoutes.rollback;

/** `useChange` for a publish or a rollback. Word of the devices that cannot take it stays until it is closed. */
export function usePublication<R extends Publishing>(route: R, options: ChangeOptions<R>): Change<R> {
  return useChange(route, {
    ...options,
    onShipped(publication) {
      const message = newerAgentText(publication);
      if (message)
        notifications.show({ color: 'orange', title: 'Upgrade agents', message, autoClose: false });
    },
  });
}
