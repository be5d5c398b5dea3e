import { settingRoutes } from '@lockstep/protocol';
import { useRead } from './use-read.js';

/** Whether one of the installation's rules is on. Undefined until the server has said. */
export function useRule(rule: 'twoPersonRule' | 'requireProof'): boolean | undefined {
  const rules = useRead(settingRoutes.list, {}).data;
  return rules?.some(({ name, value }) => name === rule && value === true);
}
