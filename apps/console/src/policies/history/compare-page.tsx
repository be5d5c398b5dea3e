import { policyStatusRoutes, policyRoutes } from '@lockstep/protocol';
import { Button, Group, NativeSelect } from '@mantine/core';
import { ArrowLeftRight, GitCompareArrows } from 'lucide-react';
import type { ReactNode } from 'react';
import { useRead } from '../../api/use-read.js';
import { Empty, Loaded } from '../../parts/loaded.js';
import { Section } from '../../parts/section.js';
import { useUrlState } from '../../parts/address.js';
import { PolicyChanges } from '../changes/policy-changes.js';
import { PolicyFrame, type PolicyRecord } from '../policy-frame.js';
import { earlierThan, isOnOffer } from '../revision-state.js';
import { RollbackButton } from '../publishing/rollback-button.js';
import { TextDiff } from './text-diff.js';

export function ComparePage(): ReactNode {
  return <PolicyFrame>{(policy) => <Compare {...policy} />}</PolicyFrame>;
}

function Compare({ name, entry, history }: PolicyRecord): ReactNode {
  const [params, setParams] = useUrlState();
  if (history.length < 2)
    return (
      <Section>
        <Empty icon={GitCompareArrows} title="Nothing to compare">
          This policy has one revision.
        </Empty>
      </Section>
    );
  const to = Number(params.get('to') ?? history.at(-1)?.revision);
  const from = Number(params.get('from') ?? earlierThan(to, history) ?? to);
  const choose = (pair: { from: number; to: number }): void =>
    setParams({ from: String(pair.from), to: String(pair.to) });
  const data = history.toReversed().map(({ revision }) => ({
    value: String(revision),
    label: `Revision ${revision}${revision === entry?.current?.revision ? ' (in force)' : ''}`,
  }));
  const older = history.find(
    ({ revision }) => revision === Math.min(from, to) && !isOnOffer(revision, entry),
  );
  return (
    <>
      <Group align="flex-end" justify="space-between">
        <Group align="flex-end" gap="xs">
          <NativeSelect
            label="From"

            data={data}
            value={from}
            onChange={(event) => choose({ from: Number(event.target.value), to })}
          />
          <NativeSelect
            label="To"

            data={data}
            value={to}
            onChange={(event) => choose({ from, to: Number(event.target.value) })}
          />
          <Button variant="default" px="sm" aria-label="Swap" onClick={() => choose({ from: to, to: from })}>
            <ArrowLeftRight size={16} />
          </Button>
        </Group>
        {older && <RollbackButton name={name} to={older} />}
      </Group>
      <Differences name={name} from={from} to={to} />
    </>
  );
}

function Differences({ name, from, to }: { name: string; from: number; to: number }): ReactNode {
  const params = { name };
  const meaning = useRead(policyStatusRoutes.compare, { params, query: { from, to } });
  const before = useRead(policyRoutes.show, { params, query: { revision: from } });
  const after = useRead(policyRoutes.show, { params, query: { revision: to } });
  return (
    <Loaded query={meaning}>
      {(diff) => (
        <>
          <Section title="By meaning" lead="With what each inherits and what hardening adds.">
            <PolicyChanges diff={diff} />
          </Section>
          <Section title="Line by line">
            <Loaded query={before}>
              {(old) => (
                <Loaded query={after}>
                  {({ source }) => <TextDiff before={old.source.text} after={source.text} />}
                </Loaded>
              )}
            </Loaded>
          </Section>
        </>
      )}
    </Loaded>
  );
}
