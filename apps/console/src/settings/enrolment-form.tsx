import { enrollmentRoutes } from '@lockstep/protocol';
import { Button, Checkbox, Group, NumberInput, Stack, TextInput } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { useChange } from '../api/use-change.js';
import { Failure } from '../parts/loaded.js';
import { DAY_SECONDS, LifetimeInput, ShownOnce } from './token-fields.js';

/** Reads `team=web, site=lab`, or says what is wrong with it. */
function readLabels(text: string): Record<string, string> | string {
  const labels = new Map<string, string>();
  for (const pair of text.split(',').filter((each) => each.trim())) {
    const [, key, value] = /^\s*([^=]+?)\s*=\s*(.*?)\s*$/.exec(pair) ?? [];
    if (key === undefined || value === undefined) return `Write "${pair.trim()}" as key=value.`;
    if (labels.has(key)) return `The label ${key} is given twice.`;
    labels.set(key, value);
  }
  return Object.fromEntries(labels);
}

/** Makes an enrolment token, and shows the command that uses it. */
export function EnrolmentForm(): ReactNode {
  const [labelText, setLabelText] = useState('');
  const [labelProblem, setLabelProblem] = useState<string>();
  const [uses, setUses] = useState<string | number>(1);
  const [lifetimeSeconds, setLifetime] = useState(7 * DAY_SECONDS);
  const [ephemeral, setEphemeral] = useState(false);
  const create = useChange(enrollmentRoutes.create, { ownError: true });
  const made = create.data?.shipped ? create.data.result : { token: create.data?.token, serverUrl: null };

  return (
    <Stack gap="sm">
      <Group
        component="form"
        align="flex-start"
        onSubmit={(event) => {
          event.preventDefault();
          const labels = readLabels(labelText);
          if (typeof labels === 'string') return setLabelProblem(labels);
          setLabelProblem(undefined);
          create.mutate({ body: { labels, uses: Number(uses), lifetimeSeconds, ephemeral } });
        }}
      >
        <TextInput
          label="Labels"
          placeholder="team=engineering, site=lab"
          value={labelText}
          onChange={(event) => setLabelText(event.currentTarget.value)}
          error={labelProblem}
          flex="1 1 14rem"
        />
        <NumberInput
          label="Devices"
          min={1}
          max={1_000_000}
          allowDecimal={false}
          hideControls
          value={uses}
          onChange={setUses}
          w={100}
        />
        <LifetimeInput seconds={lifetimeSeconds} onChange={setLifetime} />
        <Button type="submit" mt={25} loading={create.isPending}>
          Make a token
        </Button>
      </Group>
      <Checkbox
        label="Ephemeral, for CI: each syncs once, retires, and is counted in a pool"
        checked={ephemeral}
        onChange={(event) => setEphemeral(event.currentTarget.checked)}
      />
      {create.error && <Failure error={create.error} title="No token was made" />}
      {made.token && (
        <ShownOnce
          title={
            create.variables?.body.ephemeral
              ? 'Run this at the start of each job'
              : "Run this on the device, then keep the agent's daemon running there"
          }
          label="command"
          text={`sudo lockstep-agent enroll --server ${made.serverUrl ?? location.origin} --token ${made.token}`}
          shipped={Boolean(create.data?.shipped)}
        />
      )}
    </Stack>
  );
}
