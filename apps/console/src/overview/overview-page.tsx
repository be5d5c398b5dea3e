import { overviewRoutes, tokenRoutes, type Overview } from '@lockstep/protocol';
import { LOCK_NAMES } from '@lockstep/model';
import { Alert, Anchor, SimpleGrid, Stack } from '@mantine/core';
import { FlaskConical } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { useMay } from '../api/session.js';
import { useRead } from '../api/use-read.js';
import { FirstRun } from '../first-run/first-run.js';
import { count } from '../parts/text.js';
import { Loaded } from '../parts/loaded.js';
import { LockBases } from '../parts/state-badge.js';
import { Page } from '../parts/page.js';
import { SuspendedNotice } from '../settings/suspended.js';
import { AwaitingApproval } from './awaiting-approval.js';
import { Compliance } from './compliance.js';
import { fleetPath, LIVE } from './figures.js';
import { LeadingFindings } from './leading-findings.js';
import { LockCard } from './lock-card.js';
import { NewlyBlocked } from './newly-blocked.js';
import { OpenRollouts } from './open-rollouts.js';
import classes from './overview.module.css';
import { Trend } from './trend.js';

export function OverviewPage(): ReactNode {
  const query = useRead(overviewRoutes.show, {}, LIVE);
  const mayConfirm = useMay()(tokenRoutes.confirm);
  return (
    <Page title="Overview">
      {mayConfirm && <SuspendedNotice />}
      <Loaded query={query} rows={8}>
        {(overview) => (
          <FirstRun fleet={overview.devices > 0 && overview.policies > 0 && <Fleet {...overview} />} />
        )}
      </Loaded>
    </Page>
  );
}

function Fleet({ devices, simulated, verdicts, locks, rollouts, overrides }: Overview): ReactNode {
  return (
    <>
      {simulated > 0 && (
        <Alert role="note" color="blue" py="xs" icon={<FlaskConical size={18} />}>
          These figures include{' '}
          <Anchor
            component={Link}
            to={fleetPath({ label: 'simulated=true' })}
            c="inherit"
            fw={600}
            underline="always"
          >
            {count(simulated, 'simulated device')}
          </Anchor>
          {simulated === devices ? ', and no real one.' : '.'}
        </Alert>
      )}
      <div className={classes.top}>
        <Compliance devices={devices} verdicts={verdicts} locks={locks} />
        <Trend />
      </div>
      <Stack gap={6}>
        <SimpleGrid type="container" cols={{ base: 1, '380px': 2, '760px': 4 }} spacing="sm">
          {LOCK_NAMES.map((name) => (
            <LockCard key={name} name={name} counts={locks[name]} devices={devices} />
          ))}
        </SimpleGrid>
        <LockBases />
      </Stack>
      <SimpleGrid cols={{ base: 1, md: 2 }}>
        <LeadingFindings overrides={overrides} />
        <Stack miw={0}>
          <NewlyBlocked />
          <OpenRollouts rollouts={rollouts} />
          <AwaitingApproval />
        </Stack>
      </SimpleGrid>
    </>
  );
}
