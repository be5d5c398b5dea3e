import { ROLES_WITH, type ResponseOf, type Route, type serverRoutes } from '@lockstep/protocol';
import { createContext, use } from 'react';

export type Session = ResponseOf<typeof serverRoutes.session>;

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  const session = use(SessionContext);
  if (!session) throw new Error('Nobody is signed in.');
  return session;
}

/** Whether the signed-in person's roles open a route. It only hides controls: the server decides. */
export function useMay(): (route: Route) => boolean {
  const { roles } = useSession();
  return ({ access }) =>
    access === 'public' || (access !== 'device' && ROLES_WITH[access].some((role) => roles.includes(role)));
}
