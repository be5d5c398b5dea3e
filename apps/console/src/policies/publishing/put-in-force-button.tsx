import { policyRoutes } from '@lockstep/protocol';
import type { PolicyRef } from '@lockstep/model';
import { Button, Modal } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { useState, type ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { ProofNotice } from './proof-notice.js';
import { DEFAULT_RELEASE, ReleaseChoice, termsOf } from './release-choice.js';
import { Review, usePublication, type PlannedUpload } from './review.js';

/** `revisions` were monitored together, so they are enforced together. */
export function EnforceButton({ revisions }: { revisions: PolicyRef[] }): ReactNode {
  const [opened, { open, close }] = useDisclosure();
  const [release, setRelease] = useState(DEFAULT_RELEASE);
  const terms = termsOf(release);
  const navigate = useNavigate();
  const names = new Intl.ListFormat('en-GB').format(revisions.map(({ name }) => name));
  const publish = usePublication(policyRoutes.publish, {
    done: terms?.rollout ? 'The rollout has started.' : `Now enforced: ${names}.`,
    ownError: true,
  });
  const enforce = async (policies: PlannedUpload[]): Promise<void> => {
    const outcome = await publish.mutateAsync({ body: { policies, ...terms } });
    if (!outcome.shipped) return;
    const { rollout } = outcome.result;
    await navigate(rollout ? `/rollouts/${rollout.id}` : { search: '' });
  };
  return (
    <>
      <Button onClick={open}>Enforce</Button>
      <Modal opened={opened} onClose={close} size="xl" title={`Enforce ${names}?`}>
        <Review revisions={revisions} label="Enforce" disabled={!terms} onConfirm={enforce} onClose={close}>
          <ReleaseChoice release={release} without="monitor" onChange={setRelease} />
          <ProofNotice />
        </Review>
      </Modal>
    </>
  );
}
