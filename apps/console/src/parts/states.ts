// How each state of a device, lock, change or token looks: a word, a shape and a colour.
import type { LockName } from '@lockstep/model';
import {
  Ban,
  CircleCheck,
  CircleDashed,
  CircleHelp,
  CircleMinus,
  CirclePause,
  CirclePlay,
  CircleX,
  Clock,
  Eye,
  GraduationCap,
  Lock,
  TriangleAlert,
  type LucideIcon,
} from 'lucide-react';

export interface Look {
  label: string;
  /** One of the theme's hues. */
  color: string;
  icon: LucideIcon;
}

const LOOKS: [color: string, icon: LucideIcon, states: string[]][] = [
  ['teal', CircleCheck, ['compliant', 'held', 'approved', 'completed', 'active', 'sufficient', 'tightens']],
  ['red', CircleX, ['non-compliant', 'broken', 'halted', 'insufficient', 'failed']],
  ['orange', TriangleAlert, ['unavailable', 'widens', 'mixed', 'cloned']],
  ['yellow', CircleHelp, ['unknown']],
  ['yellow', Clock, ['pending']],
  ['yellow', CirclePause, ['paused', 'suspended']],
  ['blue', CirclePlay, ['running']],
  ['indigo', Lock, ['in-force', 'on']],
  ['cyan', Eye, ['monitored']],
  ['violet', CircleDashed, ['exempt']],
  ['red', Ban, ['blocked']],
  ['grape', GraduationCap, ['learning', 'would-block']],
  ['gray', Ban, ['denied', 'revoked', 'aborted']],
];

export function lookOf(state: string): Look {
  const [color, icon] = LOOKS.find(([, , states]) => states.includes(state)) ?? ['gray', CircleMinus];
  const words = state === 'non-compliant' ? state : state.replaceAll('-', ' ');
  return { label: words.charAt(0).toUpperCase() + words.slice(1), color, icon };
}

export const LOCK_LABELS: Record<LockName, string> = {
  sandbox: 'Sandbox',
  domains: 'Domains',
  readPaths: 'Read paths',
  failIfUnavailable: 'Fail if unavailable',
};
