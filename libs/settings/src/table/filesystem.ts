import * as z from 'zod';
import {
  BOOLEAN,
  listOf,
  MANAGED_ONLY,
  NOT_PROJECT,
  oneOf,
  oneOrMore,
  SANDBOX,
  setting,
  strings,
  valueOf,
} from './setting.js';

const READ_PATHS = listOf(z.string(), 'paths', 'readPath');
const WRITE_PATHS = listOf(z.string(), 'paths', 'writePath');
const grant = z.object({ path: oneOrMore });
const denial = grant.extend({ access: z.literal('write').optional() });
const question = denial.extend({ reason: z.string().optional(), yesLasts: z.literal('session').optional() });

export const FILESYSTEM = [
  setting('sandbox.filesystem.denyRead', READ_PATHS, 'removing', 'Paths that commands may not read.', {
    lock: 'readPaths',
    wrongType: 'skips-file',
  }),
  setting('sandbox.filesystem.allowRead', READ_PATHS, 'adding', 'Readable paths inside denied ones.', {
    lock: 'readPaths',
    lockedBy: 'sandbox.filesystem.allowManagedReadPathsOnly',
    wrongType: 'skips-file',
  }),
  setting(
    'sandbox.filesystem.allowManagedReadPathsOnly',
    BOOLEAN,
    'false',
    'Only managed settings may use allowRead.',
    {
      scopes: MANAGED_ONLY,
      lock: 'readPaths',
      takenFrom: 'strictest',
      default: false,
      failsClosed: ['value', 'group'],
      wrongType: 'skips-file',
    },
  ),
  setting(
    'sandbox.filesystem.allowWrite',
    WRITE_PATHS,
    'adding',
    'Writable paths besides the project. One at or under a denyRead path is readable too.',
    { lock: 'readPaths', wrongType: 'skips-file' },
  ),
  setting('sandbox.filesystem.denyWrite', WRITE_PATHS, 'removing', 'Paths that stay read-only.', {
    wrongType: 'skips-file',
  }),
  setting(
    'sandbox.filesystem.allow',
    listOf(z.union([z.string(), grant]), 'paths or objects with a path', 'writePath'),
    'adding',
    'The newer spelling of allowWrite.',
    { lock: 'readPaths', wrongType: 'own-rules' },
  ),
  setting(
    'sandbox.filesystem.deny',
    listOf(z.union([z.string(), denial]), 'paths or objects with a path', 'readPath'),
    'removing',
    'Paths closed to reads and writes, which allowWrite cannot reopen.',
    { lock: 'readPaths', wrongType: 'own-rules' },
  ),
  setting(
    'sandbox.filesystem.ask',
    listOf(z.union([z.string(), question]), 'paths or objects with a path', 'readPath'),
    'removing',
    'Paths closed until the user says yes.',
  ),
  setting('sandbox.filesystem.disabled', BOOLEAN, 'true', 'Drops every read and write rule.', {
    scopes: NOT_PROJECT,
    lock: 'readPaths',
    takenFrom: 'any',
    default: false,
    failsClosed: ['value', 'group'],
    wrongType: 'skips-file',
    pin: {
      order: 7,
      rule: 'keep-filesystem-rules',
      value: false,
      cause: SANDBOX,
      otherwise: 'every read and write rule can be dropped',
    },
  }),
];

const secret = z.object({
  mode: z.enum(['deny', 'mask']),
  extract: z.string().optional(),
  onExtractNoMatch: z.enum(['warn', 'deny', 'error']).optional(),
  decode: z.literal('jwt').optional(),
  maskClaims: strings.optional(),
  injectHosts: strings.optional(),
});
const secretFile = secret.extend({ path: z.string(), maskDuplicates: z.boolean().optional() });
const awsPair = z.object({
  accessKeyIdVar: z.string(),
  secretAccessKeyVar: z.string(),
  sessionTokenVar: z.string().optional(),
});
const unsignable = z.enum(['deny', 'passthrough']).optional();

export const CREDENTIALS = [
  setting(
    'sandbox.credentials.files',
    listOf(secretFile, 'objects with path and mode', 'readPath'),
    'removing',
    'Secret files and folders to hide or mask. No allow rule reopens a hidden one.',
    { lock: 'readPaths' },
  ),
  setting(
    'sandbox.credentials.envVars',
    listOf(secret.extend({ name: z.string() }), 'objects with name and mode'),
    'removing',
    'Environment variables to unset or mask.',
  ),
  setting(
    'sandbox.credentials.preset',
    oneOf('standard', 'none'),
    'changing',
    '"none" lifts the built-in deny of ~/.ssh, ~/.aws and other credential stores.',
    {
      scopes: NOT_PROJECT,
      default: 'standard',
      failsClosed: ['value', 'group'],
      wrongType: 'skips-file',
      scale: ['standard', undefined, 'none'],
    },
  ),
  setting(
    'sandbox.credentials.allowPlaintextInject',
    BOOLEAN,
    'true',
    'Lets the proxy put real credentials into unencrypted requests.',
    { scopes: NOT_PROJECT, default: false },
  ),
  setting(
    'sandbox.credentials.awsPairs',
    listOf(awsPair, 'objects with accessKeyIdVar and secretAccessKeyVar'),
    'adding',
    'Masked variables that together make one AWS credential.',
    { scopes: NOT_PROJECT },
  ),
  setting(
    'sandbox.credentials.sigv4',
    valueOf(z.object({ streaming: unsignable, presigned: unsignable, sigv4a: unsignable }), 'an object'),
    'changing',
    'What happens to AWS requests that the proxy cannot sign again.',
    { scopes: NOT_PROJECT },
  ),
];
