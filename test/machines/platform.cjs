// Loaded into each of the agent's processes with --require. It makes Node name the system that /etc/imitates does.
const { readFileSync } = require('node:fs');
const os = require('node:os');

const { platform, release } = JSON.parse(readFileSync('/etc/imitates', 'utf8'));
// The addon for file locks is chosen by the platform, and only Linux's can run here.
if (platform !== 'linux') require('fs-native-extensions');
Object.defineProperty(process, 'platform', { value: platform });
os.release = () => release;
// The script that adds this file, so that the agent's children get it too.
process.execPath = '/usr/bin/node';
