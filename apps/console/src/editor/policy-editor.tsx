import { isJson, readPolicyText } from '@lockstep/editing';
import { policyStatusRoutes, policyRoutes, type Publication } from '@lockstep/protocol';
import { Button, Stack } from '@mantine/core';
import { useFocusReturn, useWindowEvent } from '@mantine/hooks';
import { notifications } from '@mantine/notifications';
import { Lock } from 'lucide-react';
import { useMemo, useRef, useState, type ReactNode } from 'react';
import { useNavigate, useSearchParams } from 'react-router';
import { useMay } from '../api/session.js';
import { useRead } from '../api/use-read.js';
import { ConfirmButton } from '../parts/confirm-button.js';
import { count } from '../parts/text.js';
import { Empty } from '../parts/loaded.js';
import { Notice, Section } from '../parts/section.js';
import { Page } from '../parts/page.js';
import { policyPath } from '../parts/address.js';
import { StateBadge } from '../parts/state-badge.js';
import { ProofNotice } from '../policies/publishing/proof-notice.js';
import { useBareSettings } from './draft/use-bare-settings.js';
import { useCheck, type Check } from './draft/use-check.js';
import type { Draft, KeptDraft } from './draft/use-draft.js';
import classes from './editor.module.css';
import { ReviewDialog } from './review/review-dialog.js';
import { isBare, textOf } from './text/policy-text.js';
import { Workbench } from './workbench.js';

interface PolicyEditorProps {
  /** The policy to change. Left out for a new one. */
  name?: string;
  /** What is shown until something is edited. */
  start: Draft;
  kept: KeptDraft;
  /** The draft must be merged with someone else's change first. */
  behind?: boolean;
  /** The monitored revision that the draft is an edit of. */
  origin?: number;
  readBase: () => Promise<number>;
  notices?: ReactNode;
}

export function PolicyEditor(props: PolicyEditorProps): ReactNode {
  const { name, start, kept, behind, origin, readBase, notices } = props;
  const draft = kept.draft ?? start;
  const { file, text } = draft;
  const { policy, upload } = useMemo(() => {
    const value = readPolicyText({ file, text });
    const own = value && !isBare(value) ? textOf(value.name) : '';
    // A new policy's file is named after it. A text with no name of its own is given the policy's.
    const named = name || !own ? file : `${own.slice(0, 100)}.${isJson({ file, text }) ? 'json' : 'yaml'}`;
    return { policy: value, upload: { file: named, text, name: own ? undefined : name } };
  }, [file, text, name]);
  const check = useCheck(upload);
  const bare = useBareSettings(start, draft, policy);
  const statuses = useRead(policyStatusRoutes.list, {}).data;
  const [reviewing, setReviewing] = useState(false);
  useFocusReturn({ opened: reviewing });
  if (behind && reviewing) setReviewing(false);
  const [params] = useSearchParams();
  const navigate = useNavigate();
  useWindowEvent('beforeunload', (event) => kept.unsaved && event.preventDefault());

  const checked = check.last;
  const renamed = name && checked?.resolved && checked.name !== name;
  // A policy that is only monitored or staged has no current revision, and its name is taken too.
  const taken =
    !name && checked && (checked.current > 0 || statuses?.some((each) => each.name === checked.name));
  const change = (next: string): void => {
    if (next === text) return;
    const isUndone = next === start.text && draft.base === start.base;
    kept.keep(isUndone ? null : { ...draft, text: next });
  };
  const desk = useRef<HTMLDivElement>(null);
  const review = (): void => {
    // Labels that are ill-formed never reached the text, which may then match more devices than the field says.
    const fields = desk.current?.querySelectorAll('textarea') ?? [];
    if ([...fields].every((field) => field.reportValidity())) setReviewing(true);
  };
  const published = (publication: Publication | null): void => {
    const message = publication ? outcomeText(publication) : 'It worked: only the reply was lost.';
    notifications.show({ color: 'teal', message });
    kept.keep(null);
    const rollout = publication?.rollout;
    const own = name ?? publication?.policies[0]?.name ?? checked?.name ?? '';
    void navigate(rollout ? `/rollouts/${rollout.id}` : policyPath(own));
  };

  return (
    <Page
      title={name ? `Edit ${name}` : 'New policy'}
      back={name ? { to: policyPath(name), label: name } : { to: '/policies', label: 'Policies' }}
      badge={<CheckBadge check={check} />}
      lead={
        kept.draft && !kept.unsaved
          ? `Your draft ${kept.restored ? 'from earlier ' : ''}is kept in this browser until you publish or discard it.`
          : 'Nothing reaches a device until you publish.'
      }
      actions={
        <>
          {kept.draft && (
            <ConfirmButton
              label="Discard draft"
              title="Discard your draft?"
              danger
              onConfirm={async () => kept.keep(null)}
            >
              Your unpublished changes will be lost.
            </ConfirmButton>
          )}
          <Button
            disabled={Boolean(behind || renamed || taken || bare.lostPolicy) || check.fresh?.ok === false}
            onClick={review}
          >
            Review changes
          </Button>
        </>
      }
    >
      <Stack ref={desk} gap="sm" className={classes.desk}>
        {notices}
        <ProofNotice draft={upload} />
        {kept.unsaved && (
          <Notice urgent>
            This browser refuses to store the draft. Copy the text before you leave the page.
          </Notice>
        )}
        {renamed && (
          <Notice
            urgent
          >{`A policy cannot be renamed. Change the name back to ${name}, or make a new policy as a copy of it.`}</Notice>
        )}
        {taken && (
          <Notice urgent>{`A policy named ${checked.name} exists already. Choose another name.`}</Notice>
        )}
        {bare.lostPolicy && (
          <Notice
            urgent
            action={
              check.fresh?.ok && (
                <Button size="xs" flex="none" onClick={() => change(bare.wrap(text) ?? text)}>
                  Make it a policy
                </Button>
              )
            }
          >
            With no settings key, this text has no name, labels or hardening. Put the settings under
            "settings".
          </Notice>
        )}
        <Workbench
          draft={draft}
          policy={policy}
          check={check}
          isNew={!name}
          parents={(statuses ?? [])
            .filter((each) => each.current && each.name !== name)
            .map((each) => each.name)}
          onChange={change}
          rewritePaste={bare.wrap}
        />
      </Stack>
      {reviewing && (
        <ReviewDialog
          name={name ?? checked?.name ?? 'the policy'}
          draft={upload}
          before={draft.base}
          mode={(['monitor', 'rollout'] as const).find((mode) => mode === params.get('mode')) ?? 'publish'}
          origin={origin}
          readBase={readBase}
          onPublished={published}
          onClose={() => setReviewing(false)}
        />
      )}
    </Page>
  );
}

function outcomeText({ policies, rollout, monitored }: Publication): string {
  const own = policies.find(({ outcome }) => outcome !== 'inherited');
  if (!own || own.outcome === 'unchanged')
    return 'The policy means what it did, so there is no new revision.';
  const done = rollout ? 'is rolling out' : monitored ? 'is being monitored' : 'is published';
  return `Revision ${own.revision} of ${own.name} ${done}.`;
}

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

function lookOf({ fresh, error }: Check): { state: string; label: string } {
  if (error) return { state: 'unknown', label: 'Not checked' };
  if (!fresh) return { state: 'checking', label: 'Checking' };
  const severities = [...fresh.problems, ...fresh.descendantProblems].map(({ severity }) => severity);
  const [errors, warnings] = ['error', 'warning'].map(
    (kind) => severities.filter((each) => each === kind).length,
  );
  if (errors) return { state: 'failed', label: count(errors, 'error') };
  return warnings
    ? { state: 'mixed', label: count(warnings, 'warning') }
    : { state: 'held', label: 'No errors' };
}

export function CheckBadge({ check }: { check: Check }): ReactNode {
  return (
    <span role="status">
      <StateBadge {...lookOf(check)} />
    </span>
  );
}
