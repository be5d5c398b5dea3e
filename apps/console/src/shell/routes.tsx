import type { ComponentType, ReactNode } from 'react';
import { createBrowserRouter, Navigate, useLocation, type RouteObject } from 'react-router';
import { SessionGate } from '../session/session-gate.js';
import { Crashed, NotFound } from './error-pages.js';
import { Frame } from './frame.js';

/** A page whose code is fetched when it is first opened. */
function page<Name extends string>(
  path: string,
  name: Name,
  load: () => Promise<Record<NoInfer<Name>, ComponentType>>,
): RouteObject {
  return { path, lazy: async () => ({ Component: (await load())[name] }) };
}

/** The findings page was once at /overrides, and people have links to it, with filters. */
function ToFindings(): ReactNode {
  return <Navigate to={{ pathname: '/findings', search: useLocation().search }} replace />;
}

const pages: RouteObject[] = [
  // Overview
  page('/', 'OverviewPage', () => import('../overview/overview-page.js')),

  // Devices
  page('/devices', 'DevicesPage', () => import('../devices/devices-page.js')),
  page('/devices/:id', 'DevicePage', () => import('../devices/device-page.js')),
  page('/findings', 'FindingsPage', () => import('../findings/findings-page.js')),
  { path: '/overrides', Component: ToFindings },
  page('/extensions', 'ExtensionsPage', () => import('../extensions/extensions-page.js')),
  page('/extensions/holders', 'HoldersPage', () => import('../extensions/holders-page.js')),

  // Activity
  page('/activity', 'ActivityPage', () => import('../activity/activity-page.js')),
  page('/activity/people', 'HostPage', () => import('../activity/host-page.js')),

  // Policies
  page('/policies', 'PoliciesPage', () => import('../policies/policies-page.js')),
  page('/policies/:name', 'PolicyPage', () => import('../policies/view/policy-page.js')),
  page('/policies/:name/history', 'HistoryPage', () => import('../policies/history/history-page.js')),
  page('/policies/:name/compare', 'ComparePage', () => import('../policies/history/compare-page.js')),
  page('/rollouts', 'RolloutsPage', () => import('../rollouts/rollouts-page.js')),
  page('/rollouts/:id', 'RolloutPage', () => import('../rollouts/rollout-page.js')),

  // Editor. No policy's name starts with an underscore, so this address hides none.
  page('/policies/_new', 'NewPolicyPage', () => import('../editor/new-policy-page.js')),
  page('/policies/:name/edit', 'EditPolicyPage', () => import('../editor/edit-policy-page.js')),

  // Approvals
  page('/approvals', 'ChangesPage', () => import('../approvals/changes-page.js')),
  page('/approvals/exceptions', 'ExceptionsPage', () => import('../approvals/exceptions-page.js')),

  // Audit
  page('/audit', 'TrailPage', () => import('../audit/trail-page.js')),
  page('/audit/reports', 'ReportsPage', () => import('../audit/reports-page.js')),

  // Settings
  { path: '/settings', element: <Navigate to="/settings/enrolment" replace /> },
  page('/settings/enrolment', 'EnrolmentPage', () => import('../settings/enrolment-page.js')),
  page('/settings/tokens', 'TokensPage', () => import('../settings/tokens-page.js')),
  page('/settings/people', 'PeoplePage', () => import('../settings/people-page.js')),
  page('/settings/keys', 'KeysPage', () => import('../settings/keys-page.js')),
  page('/settings/rules', 'RulesPage', () => import('../settings/rules-page.js')),

  { path: '*', Component: NotFound },
];

export const router = createBrowserRouter([
  {
    element: (
      <SessionGate>
        <Frame />
      </SessionGate>
    ),
    ErrorBoundary: Crashed,
    HydrateFallback: () => null,
    children: [{ ErrorBoundary: Crashed, children: pages }],
  },
]);
