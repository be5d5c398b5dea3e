// What the person who runs the differential tests asked for. docs/internals/testing.md describes the variables.
const { DIFFERENTIAL_CASES, DIFFERENTIAL_SEED, DIFFERENTIAL_JOURNAL, DIFFERENTIAL_REPLAY } = process.env;
const count = DIFFERENTIAL_CASES || '40';
if (!/^[1-9]\d*$/.test(count)) {
  throw new Error(`DIFFERENTIAL_CASES must be a whole number above 0, not "${count}".`);
}

export const OPTIONS = {
  count: Number(count),
  seed: DIFFERENTIAL_SEED || 'ci',
  journal: DIFFERENTIAL_JOURNAL,
  replay: DIFFERENTIAL_REPLAY,
};

export const howToReplay = (each: object): string =>
  `To replay, save this line and name the file in DIFFERENTIAL_REPLAY:\n${JSON.stringify(each)}`;
