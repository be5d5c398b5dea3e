import type { ReactNode } from 'react';
import { Page, PageTabs } from '../parts/page.js';

const TABS = [
  { to: '/audit', label: 'Trail' },
  { to: '/audit/reports', label: 'Reports and evidence' },
];

export function AuditPage(props: { lead: string; actions?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <Page title="Audit" lead={props.lead} actions={props.actions}>
      <PageTabs tabs={TABS} />
      {props.children}
    </Page>
  );
}
