export * from './claude-code.js';
export * from './srt.js';
export * from './os-policy.js';
