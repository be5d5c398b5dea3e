// How far V8 lets the heap grow between two full collections. Left alone, it may quadruple.
import { setFlagsFromString } from 'node:v8';

/** A report over a large fleet makes much garbage, and so do polls as they come and go. */
const USUAL_PERCENT = 50;
/** A publish replaces every waiting poll and brings a report from each. Each collection marks all of those again. */
const BURST_PERCENT = 150;
const BURST_MS = 60_000;

let burst: NodeJS.Timeout | undefined;

export function limitHeapGrowth(): void {
  setFlagsFromString(`--heap-growing-percent=${USUAL_PERCENT}`);
}

/** Spends memory to save processor time, for a minute. */
export function allowHeapBurst(): void {
  setFlagsFromString(`--heap-growing-percent=${BURST_PERCENT}`);
  clearTimeout(burst);
  burst = setTimeout(limitHeapGrowth, BURST_MS).unref();
}
