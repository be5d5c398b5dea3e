// V8's bytecode for a bundle, made by the build. It lies beside the bundle and is never written at run time, so
// whoever could change it could change the program anyway.
import { Script } from 'node:vm';

const STAMP_BYTES = 32;

export const SCOPE = ['module', 'exports', 'require', '__filename', '__dirname'] as const;

/** A script whose value is a function of `SCOPE`. Bytecode for another source or another Node is ignored. */
export function compile(source: Buffer, filename: string, compiled?: Buffer): Script {
  const bytecode = compiled?.subarray(STAMP_BYTES);
  const fits = bytecode && compiled?.subarray(0, STAMP_BYTES).equals(stamp(source, bytecode));
  return new Script(`(function (${SCOPE.join()}) {${source.toString()}\n})`, {
    filename,
    ...(fits && { cachedData: bytecode }),
  });
}

export function stamped(source: Buffer, bytecode: Buffer): Buffer {
  return Buffer.concat([stamp(source, bytecode), bytecode]);
}

export function compiledName(bundle: string): string {
  return bundle.replace(/\.cjs$/, '.v8');
}

/** V8 itself compares only the source's length, and runs damaged bytecode. */
function stamp(source: Buffer, bytecode: Buffer): Buffer {
  const node = `${process.version} ${process.versions.v8} ${process.platform} ${process.arch}`;
  // A bundle with no bytecode need not wait for this module to load.
  const { createHash } = process.getBuiltinModule('node:crypto');
  return createHash('sha256').update(node).update(source).update(bytecode).digest();
}
