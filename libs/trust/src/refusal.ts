import type { RefusalCode } from '@lockstep/model';

/** Why a document was not trusted. Refusing is an expected outcome, so it is returned and not thrown. */
export interface Refusal {
  ok: false;
  code: RefusalCode;
  message: string;
}

export type Checked<T> = { ok: true; value: T } | Refusal;

export function refuse(code: RefusalCode, message: string): Refusal {
  return { ok: false, code, message };
}

export function accept<T>(value: T): Checked<T> {
  return { ok: true, value };
}

declare const verified: unique symbol;

/** Only this library's verifiers make one, so code that asks for it cannot be handed unchecked data. */
export type Verified<T> = T & { readonly [verified]: true };
