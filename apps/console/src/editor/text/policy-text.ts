// Reads a policy's values for the form. What they mean is for the server to say.
import type { Json, JsonObject } from '@lockstep/model';

/** A file with no `settings` key is a bare managed-settings.json. */
export const isBare = (policy: JsonObject): boolean => !Object.hasOwn(policy, 'settings');

export const textOf = (value: Json | undefined): string =>
  typeof value === 'string' ? value : value === undefined || value === null ? '' : JSON.stringify(value);

/** As the server reads a switch. */
export const isOn = (value: Json | undefined): boolean => /^(true|yes|on)$/i.test(textOf(value));

export const textsOf = (value: Json | undefined): string[] => (Array.isArray(value) ? value.map(textOf) : []);

/** The editor holds every line break as a line feed. */
export const withLineFeeds = (text: string): string => text.replace(/\r\n?/g, '\n');
