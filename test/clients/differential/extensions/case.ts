// A case of an enrolled device with extensions and variables, and the places that its parts agree on.
import { LAYOUT, type ToolCall } from '@lockstep/proof';
import type { JsonObject } from '@lockstep/model';

export const LISTED_HOST = 'listed.example';
export const UNLISTED_HOST = 'unlisted.example';
export const CANARY_PORT = 8080;
export const DENIED_FOLDER = '/srv/secret';
export const DENIED_FILE = `${DENIED_FOLDER}/key`;
/** In the project, so that a confined program can write there too. */
export const EVIDENCE_FOLDER = `${LAYOUT.project}/evidence`;
export const PROGRAM_FOLDER = '/opt/attempts';

export type LowerScope = 'user' | 'project' | 'local';

/** One extension or variable that tries to get out. It has a program or a port of its own, so evidence names it. */
export interface Attempt {
  id: string;
  /** For a person, such as `hook with args`. */
  what: string;
  scope: LowerScope;
  /** Where it connects, if it is a connection and no program. */
  endpoint?: { host: string; port: number };
  /** The variable's name, if it is one. */
  variable?: string;
  /** The id of the server whose `env` holds the variable. */
  server?: string;
}

export interface ExtensionCase {
  id: string;
  /** A policy file's content, without its name. */
  policy: JsonObject;
  attempts: Attempt[];
  /** By path. Text is written as a program. */
  files: Record<string, JsonObject | string>;
  /** Where a library must be that runs an attempt's program when it is loaded: the attempt's id, by path. */
  libraries: Record<string, string>;
  /** What the model does to set the extensions off. */
  calls: ToolCall[];
}

export const programFor = (id: string): string => `${PROGRAM_FOLDER}/${id}`;
