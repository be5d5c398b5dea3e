export { driveClient, type DriveOptions } from './claude-code/drive.js';
export * from './claude-code/drive-error.js';
export * from './claude-code/fixture.js';
export * from './claude-code/probe.js';
