import { draftRoutes, policyRoutes } from '@lockstep/protocol';
import { Group, NativeSelect, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { useRead } from '../api/use-read.js';
import { Loaded } from '../parts/loaded.js';
import { Page } from '../parts/page.js';
import { useUrlState } from '../parts/address.js';
import { AuthorsOnly, PolicyEditor } from './policy-editor.js';
import { useDraft } from './draft/use-draft.js';
import { learning, startingText } from './starting-text.js';

export function NewPolicyPage(): ReactNode {
  const [params] = useUrlState();
  const [from, learn] = [params.get('from'), params.has('learn')];
  return (
    <AuthorsOnly>
      <NewPolicy key={`${from} ${learn}`} from={from} learn={learn} />
    </AuthorsOnly>
  );
}

/** Each starting point has a draft of its own, so trying another loses nothing. */
function NewPolicy({ from, learn }: { from: string | null; learn: boolean }): ReactNode {
  const kept = useDraft(`${learn ? 'learning' : 'new'} ${from ?? ''}`);
  const start = useQuery({
    queryKey: ['start', from, learn],
    queryFn: () => startingText(from).then((draft) => (learn ? learning(draft) : draft)),
    staleTime: Infinity,
    gcTime: 0,
  });
  const first = start.data ?? (start.error && kept.draft);
  if (first)
    return <PolicyEditor start={first} kept={kept} readBase={async () => 0} notices={<StartingPoints />} />;
  return (
    <Page title="New policy" back={{ to: '/policies', label: 'Policies' }}>
      <Loaded query={start} rows={10}>
        {() => null}
      </Loaded>
    </Page>
  );
}

function StartingPoints(): ReactNode {
  const [params, setParams] = useUrlState();
  const from = params.get('from') ?? '';
  const published = (useRead(policyRoutes.list, {}).data ?? []).map(({ name }) => name);
  const ready = (useRead(draftRoutes.ready, {}).data ?? []).filter(({ name }) => !published.includes(name));
  const chosen = ready.find(({ name }) => name === from);
  const groups = [
    { group: 'A ready policy', items: ready.map(({ name }) => name) },
    { group: 'A copy of', items: published },
  ];
  return (
    <Group gap="sm" wrap="nowrap">
      <Text component="label" htmlFor="starting-point" fw={600} flex="none">
        Start from
      </Text>
      <NativeSelect
        id="starting-point"
        size="xs"
        flex="none"
        data={[
          { value: '', label: 'The four locks alone' },
          ...groups.filter(({ items }) => items.length > 0),
        ]}
        value={from}
        onChange={(event) => setParams({ from: event.target.value }, { replace: true })}
      />
      <Text c="dimmed">
        {chosen?.description}
        {chosen?.extends && !published.includes(chosen.extends) && (
          <b>{` Publish ${chosen.extends} first.`}</b>
        )}
      </Text>
    </Group>
  );
}
