export * from './claude-code.js';
