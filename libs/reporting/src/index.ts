export * from './exports.js';
export * from './formats.js';
export * from './gather.js';
export type { ListedMachine, MissingMachine, Reconciliation } from './inventory.js';
export * from './pages.js';
export { endCell, exceptionsTable, poolsText } from './tables.js';
export { digestCell, labelsCell, periodText, policyCell, timeCell } from './wording.js';
