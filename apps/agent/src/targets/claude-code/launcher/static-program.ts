// The launcher's first step on Linux, as a static executable. A server in a project's .mcp.json sets the launcher's
// whole environment, LD_PRELOAD included, so any script or dynamic program would load that project's code before its
// first line ran. These few instructions use no loader and no library, and the agent needs no compiler to write them.
//
//   if (access(marker, X_OK) == -EACCES) execve(inside + arguments, environment);
//   else execve(outside + arguments, each variable with the prefix before its name);

/** Stands before the name of each variable that the launcher was given. */
export const GIVEN = 'GIVEN___';

/** Each line is an instruction's bytes, and its source for GNU as. The named values lie at `TABLE_OFFSET`. */
export const MACHINE_CODE = {
  x64: `
  ; Find the arguments and the environment.
  5b             ;        pop rbx
  58             ;        pop rax
  4c8d2cdc       ;        lea r13, [rsp+rbx*8]
  ; Inside a sandbox the marker is a device, which cannot be executed: EACCES.
  488b3df3000000 ;        mov rdi, [rip+marker]
  be01000000     ;        mov esi, 1
  b815000000     ;        mov eax, 21
  0f05           ;        syscall
  488b2de8000000 ;        mov rbp, [rip+inside]
  83f8f3         ;        cmp eax, -13
  7431           ;        je words
  ; Outside, copy each variable behind the prefix.
  488b2de4000000 ;        mov rbp, [rip+outside]
  4c89ea         ;        mov rdx, r13
  488b3de2000000 ;        mov rdi, [rip+buffer]
  488b32         ; next:  mov rsi, [rdx]
  4885f6         ;        test rsi, rsi
  7418           ;        jz words
  48893a         ;        mov [rdx], rdi
  4883c208       ;        add rdx, 8
  488b05d4000000 ;        mov rax, [rip+prefix]
  48ab           ;        stosq
  ac             ; copy:  lodsb
  aa             ;        stosb
  84c0           ;        test al, al
  75fa           ;        jnz copy
  ebe0           ;        jmp next
  ; Put the command in front of the arguments, last word first.
  488b4500       ; words: mov rax, [rbp]
  4885c0         ;        test rax, rax
  7407           ;        jz exec
  50             ;        push rax
  4883c508       ;        add rbp, 8
  ebf0           ;        jmp words
  ; execve
  488b3c24       ; exec:  mov rdi, [rsp]
  4889e6         ;        mov rsi, rsp
  4c89ea         ;        mov rdx, r13
  b83b000000     ;        mov eax, 59
  0f05           ;        syscall
  ; It failed: write the message, and exit.
  bf02000000     ;        mov edi, 2
  488b35a5000000 ;        mov rsi, [rip+message]
  488b15a6000000 ;        mov rdx, [rip+length]
  b801000000     ;        mov eax, 1
  0f05           ;        syscall
  bf7d000000     ;        mov edi, 125
  b83c000000     ;        mov eax, 60
  0f05           ;        syscall`,
  arm64: `
  ; Find the arguments and the environment.
  f30340f9 ;        ldr x19, [sp]
  f4430091 ;        add x20, sp, #16
  950e138b ;        add x21, x20, x19, lsl #3
  ; Inside a sandbox the marker is a device, which cannot be executed: EACCES.
  600c8092 ;        mov x0, #-100
  81070058 ;        ldr x1, marker
  220080d2 ;        mov x2, #1
  080680d2 ;        mov x8, #48
  010000d4 ;        svc #0
  56070058 ;        ldr x22, inside
  1f3400b1 ;        cmn x0, #13
  a0010054 ;        b.eq words
  ; Outside, copy each variable behind the prefix.
  36070058 ;        ldr x22, outside
  e20315aa ;        mov x2, x21
  23070058 ;        ldr x3, buffer
  45070058 ;        ldr x5, prefix
  410040f9 ; next:  ldr x1, [x2]
  e10000b4 ;        cbz x1, words
  438400f8 ;        str x3, [x2], #8
  658400f8 ;        str x5, [x3], #8
  24144038 ; copy:  ldrb w4, [x1], #1
  64140038 ;        strb w4, [x3], #1
  c4ffff35 ;        cbnz w4, copy
  f9ffff17 ;        b next
  ; Put the command in front of the arguments, last word first.
  c08640f8 ; words: ldr x0, [x22], #8
  600000b4 ;        cbz x0, exec
  808e1ff8 ;        str x0, [x20, #-8]!
  fdffff17 ;        b words
  ; execve
  800240f9 ; exec:  ldr x0, [x20]
  e10314aa ;        mov x1, x20
  e20315aa ;        mov x2, x21
  a81b80d2 ;        mov x8, #221
  010000d4 ;        svc #0
  ; It failed: write the message, and exit.
  400080d2 ;        mov x0, #2
  21050058 ;        ldr x1, message
  42050058 ;        ldr x2, length
  080880d2 ;        mov x8, #64
  010000d4 ;        svc #0
  a00f80d2 ;        mov x0, #125
  a80b80d2 ;        mov x8, #93
  010000d4 ;        svc #0`,
};
export type Architecture = keyof typeof MACHINE_CODE;

const ELF_MACHINES = { x64: 62, arm64: 183 };
const BASE = 0x40_0000;
const CODE_START = 0x100;
/** From the first instruction. */
const TABLE_OFFSET = 0x100;
const TABLE_BYTES = 7 * 8;
/** Room for the copied variables. Linux allows 6 MiB for them and their pointers, each as long as the prefix. */
const BUFFER = { address: 0x1000_0000, bytes: 8 << 20 };

export interface FirstStep {
  marker: string;
  /** A program's absolute path, and the arguments that come before the launcher's own. */
  inside: readonly string[];
  outside: readonly string[];
  /** Exactly eight bytes. */
  prefix: string;
  /** What it prints before it exits with 125. */
  failure: string;
}

export function staticProgram(architecture: Architecture, step: FirstStep): Buffer {
  const data: Buffer[] = [];
  let end = CODE_START + TABLE_OFFSET + TABLE_BYTES;
  /** Appends the bytes, with at least one NUL, and gives their address. */
  const place = (bytes: Buffer): number => {
    const [address, padded] = [BASE + end, Buffer.concat([bytes], (bytes.length + 8) & ~7)];
    data.push(padded);
    end += padded.length;
    return address;
  };
  const text = (word: string): number => place(Buffer.from(word));
  const lastFirst = (words: readonly string[]): number => place(numbers(8, ...words.map(text).reverse()));
  const table = Buffer.concat([
    numbers(8, text(step.marker), lastFirst(step.inside), lastFirst(step.outside), BUFFER.address),
    Buffer.from(step.prefix),
    numbers(8, text(step.failure), Buffer.byteLength(step.failure)),
  ]);
  const code = Buffer.from(MACHINE_CODE[architecture].replace(/;.*|\s/g, ''), 'hex');
  return Buffer.concat([
    Buffer.concat([elfHeaders(architecture, end)], CODE_START),
    Buffer.concat([code], TABLE_OFFSET),
    table,
    ...data,
  ]);
}

/** For a 64-bit, little-endian executable with no interpreter: see elf(5). */
function elfHeaders(architecture: Architecture, fileBytes: number): Buffer {
  const [LOAD, STACK] = [1, 0x6474_e551];
  const [READ_EXECUTE, READ_WRITE] = [5, 6];
  const segment = (type: number, flags: number, address: number, stored: number, size: number): Buffer =>
    Buffer.concat([numbers(4, type, flags), numbers(8, 0, address, address, stored, size, 0x1_0000)]);
  const segments = [
    segment(LOAD, READ_EXECUTE, BASE, fileBytes, fileBytes),
    segment(LOAD, READ_WRITE, BUFFER.address, 0, BUFFER.bytes),
    segment(STACK, READ_WRITE, 0, 0, 0),
  ];
  return Buffer.concat([
    Buffer.concat([Buffer.from('\x7fELF\x02\x01\x01', 'latin1')], 16),
    // Type, machine and version; the entry, and where the segments and sections are listed; flags; sizes and counts.
    numbers(2, 2, ELF_MACHINES[architecture]),
    numbers(4, 1),
    numbers(8, BASE + CODE_START, 64, 0),
    numbers(4, 0),
    numbers(2, 64, 56, segments.length, 0, 0, 0),
    ...segments,
  ]);
}

function numbers(size: 2 | 4 | 8, ...values: number[]): Buffer {
  const bytes = Buffer.alloc(size * values.length);
  values.forEach((value, index) => bytes.writeUIntLE(value, index * size, Math.min(size, 6)));
  return bytes;
}
