/** A sentence that tells its reader to do something. Every `unknown` has one after its cause. */
export const NEXT_STEP =
  /(\. |: )(Ask|Compare|Correct|Delete|Deny|End|Install|Let|List|Look|Make|Move|Name|Put|Remove|Run|Set|Start|To \w[^.]*, run|Try|Upgrade|upgrade|Write)\b/;
