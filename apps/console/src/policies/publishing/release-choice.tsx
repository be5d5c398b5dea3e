import { rolloutTermsSchema, type PublishRequest } from '@lockstep/protocol';
import { NumberInput, Radio, SimpleGrid, Stack, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';

export const MODES = {
  publish: {
    label: 'All at once',
    action: 'Publish',
    description: 'Every device that it is meant for installs it now.',
  },
  monitor: {
    label: 'Monitor first',
    action: 'Start monitoring',
    description: 'Nothing is installed. Devices report which of people’s settings it would stop.',
  },
  rollout: {
    label: 'In stages',
    action: 'Start the rollout',
    description: 'A share of devices at a time. It halts if they start to fail.',
  },
};

/** How a draft is to reach devices, as typed. */
export interface Release {
  mode: keyof typeof MODES;
  stages: string;
  soakMinutes: number | string;
  haltAbove: number | string;
}

export const DEFAULT_RELEASE: Release = {
  mode: 'publish',
  stages: '5, 25, 100',
  soakMinutes: 60,
  haltAbove: 5,
};

const FAULTS: Record<string, string> = {
  stages: 'Give up to 20 rising percentages that end at 100.',
  soakSeconds: 'Give a time above zero, of up to 30 days.',
  haltAbove: 'Give a percentage below 100.',
};

function parseTerms({
  stages,
  soakMinutes,
  haltAbove,
}: Release): ReturnType<typeof rolloutTermsSchema.safeParse> {
  return rolloutTermsSchema.safeParse({
    stages: stages
      .split(/[\s,%]+/)
      .filter(Boolean)
      .map(Number),
    soakSeconds: Math.round(Number(soakMinutes) * 60),
    haltAbove: haltAbove === '' ? null : Number(haltAbove),
  });
}

/** Null while a rollout's terms have a fault. */
export function termsOf(release: Release): Pick<PublishRequest, 'monitor' | 'rollout'> | null {
  if (release.mode !== 'rollout') return release.mode === 'monitor' ? { monitor: true } : {};
  const rollout = parseTerms(release).data;
  return rollout ? { rollout } : null;
}

export function ReleaseChoice({
  release,
  without,
  onChange,
}: {
  release: Release;
  /** A mode that is not offered. */
  without?: Release['mode'];
  onChange: (release: Release) => void;
}): ReactNode {
  const set = (part: Partial<Release>): void => onChange({ ...release, ...part });
  const issues = parseTerms(release).error?.issues ?? [];
  const fault = (key: string): string | undefined =>
    issues.some(({ path }) => path[0] === key) ? FAULTS[key] : undefined;
  return (
    <Stack gap="sm">
      <Radio.Group aria-label="How to release it" value={release.mode} onChange={(mode) => set({ mode })}>
        <SimpleGrid cols={3}>
          {Object.entries(MODES)
            .filter(([mode]) => mode !== without)
            .map(([mode, { label, description }]) => (
              <Radio key={mode} value={mode} label={label} description={description} />
            ))}
        </SimpleGrid>
      </Radio.Group>
      {release.mode === 'rollout' && (
        <SimpleGrid cols={3}>
          <TextInput
            label="Stages, in % of devices"
            value={release.stages}
            error={fault('stages')}
            onChange={(event) => set({ stages: event.target.value })}
          />
          <NumberInput
            label="Minutes at each stage"
            hideControls
            value={release.soakMinutes}
            error={fault('soakSeconds')}
            onChange={(soakMinutes) => set({ soakMinutes })}
          />
          <NumberInput
            label="Halt above this % failing"
            hideControls
            value={release.haltAbove}
            error={fault('haltAbove')}
            onChange={(haltAbove) => set({ haltAbove })}
          />
        </SimpleGrid>
      )}
    </Stack>
  );
}
