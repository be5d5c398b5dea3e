export * from './claude-code.js';
export * from './srt.js';
