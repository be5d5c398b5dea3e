import { policyRoutes } from '@lockstep/protocol';
import { Lock } from 'lucide-react';
import type { ReactNode } from 'react';
import { Empty } from '../parts/empty.js';
import { Page } from '../parts/page.js';
import { Section } from '../parts/section.js';
import { useMay } from '../api/session.js';

export function AuthorsOnly({ children }: { children: ReactNode }): ReactNode {
  if (useMay()(policyRoutes.publish)) return children;
  return (
    <Page title="Policy editor" back={{ to: '/policies', label: 'Policies' }}>
      <Section>
        <Empty icon={Lock} title="Your role cannot change policies">
          An administrator can make you an author.
        </Empty>
      </Section>
    </Page>
  );
}
