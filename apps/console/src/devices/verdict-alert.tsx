import type { Device } from '@lockstep/protocol';
import type { Verdict } from '@lockstep/model';
import { Alert, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { lookOf } from '../parts/states.js';
import { DatedText } from '../parts/time.js';
import { verdictReasons } from './verdict-reasons.js';

const HEADLINES: Record<Verdict, string> = {
  compliant: 'Why it is compliant',
  'non-compliant': 'Why it is not compliant',
  exempt: 'Why it is exempt',
  unknown: 'Why it cannot be vouched for',
  unmanaged: 'Why it is not managed',
};

export function VerdictAlert({ device }: { device: Device }): ReactNode {
  const { color, icon: Icon } = lookOf(device.verdict);
  return (
    <Alert role="region" color={color} icon={<Icon size={20} />} title={HEADLINES[device.verdict]}>
      <Stack gap={4} miw={0} style={{ overflowWrap: 'anywhere' }}>
        {verdictReasons(device).map((reason) => (
          <Text key={reason}>
            <DatedText text={reason} />
          </Text>
        ))}
        {device.reportedAt && Object.values(device.worstLocks).every(({ state }) => state === 'unknown') && (
          <Text>The findings and clients below are from its last report, and may no longer be true.</Text>
        )}
      </Stack>
    </Alert>
  );
}
