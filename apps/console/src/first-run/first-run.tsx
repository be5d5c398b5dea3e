import { deviceRoutes, enrollmentRoutes, policyRoutes, policyStatusRoutes } from '@lockstep/protocol';
import type { ReactNode } from 'react';
import { useMay } from '../api/session.js';
import { useRead } from '../api/use-read.js';
import { Loaded } from '../parts/loaded.js';
import {
  EnrolmentCommand,
  EnrolmentFields,
  useEnrolling,
  type Enrolling,
} from '../settings/enrolment-form.js';
import { Explanation, Guide } from './guide.js';
import { byMode } from './progress.js';

const LIVE = { every: 2000 };

/**
 * Leads an administrator from a first device to a policy that enforces. `fleet` appears once there is one, and the guide stays
 * above it while every policy learns. Only a token's command is kept here, since it is shown once and more devices may need it.
 */
export function FirstRun({ fleet }: { fleet?: ReactNode }): ReactNode {
  const create = useEnrolling();
  const mayWrite = useMay()(policyRoutes.publish);
  const statuses = useRead(policyStatusRoutes.list, {}, { every: 10_000, enabled: mayWrite });
  const { learning, enforcing } = byMode(statuses.data ?? []);
  const isGuided = !fleet || (learning.length > 0 && enforcing.length === 0 && mayWrite);
  return (
    <>
      {isGuided ? <Steps create={create} hasFleet={Boolean(fleet)} /> : <UnspentCommand create={create} />}
      {fleet}
    </>
  );
}

function Steps({ create, hasFleet }: { create: Enrolling; hasFleet: boolean }): ReactNode {
  const may = useMay();
  const statuses = useRead(policyStatusRoutes.list, {}, LIVE);
  const lasting = useRead(deviceRoutes.list, { query: { revoked: 'false', limit: 1 } }, LIVE);
  // Ephemeral devices are listed only by the token that enrolled them.
  const pool = useRead(enrollmentRoutes.list, {}, LIVE).data?.findLast(
    ({ ephemeral, used }) => ephemeral && used > 0,
  );
  const pooled = useRead(
    deviceRoutes.list,
    { query: { pool: pool?.id, limit: 1 } },
    { enabled: Boolean(pool) },
  );
  return (
    <Loaded query={lasting}>
      {({ items: [stays] }) => (
        <Loaded query={statuses}>
          {(policies) => {
            const progress = { device: stays ?? pooled.data?.items[0], policies };
            if (!hasFleet && !may(enrollmentRoutes.create)) return <Explanation {...progress} />;
            const enrolment = (
              <>
                {!stays && !hasFleet && <EnrolmentFields create={create} />}
                <UnspentCommand create={create} />
              </>
            );
            return <Guide {...progress} enrolment={enrolment} />;
          }}
        </Loaded>
      )}
    </Loaded>
  );
}

/** A token that awaits approval has no id yet, so its command stays. */
function UnspentCommand({ create }: { create: Enrolling }): ReactNode {
  const id = create.data?.shipped ? create.data.result.id : undefined;
  const tokens = useRead(enrollmentRoutes.list, {}, { ...LIVE, enabled: id !== undefined }).data;
  const spent = tokens?.some((token) => token.id === id && token.state !== 'active');
  return !spent && <EnrolmentCommand create={create} />;
}
