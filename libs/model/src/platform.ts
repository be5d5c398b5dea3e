import * as z from 'zod';

/** The names that `sandbox.enabledPlatforms` takes. */
export const PLATFORMS = ['macos', 'linux', 'wsl', 'windows'] as const;
export const platformSchema = z.enum(PLATFORMS);
export type Platform = z.infer<typeof platformSchema>;
