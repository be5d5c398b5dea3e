// The first script of `lockstep`. Node compiles only this one; the others come with their bytecode.
import { bundlesIn, loaderOf } from '@lockstep/disk';

loaderOf(bundlesIn(__dirname, require), { precompiled: true })('./commands.cjs');
