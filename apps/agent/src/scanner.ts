// The first script of the scanner when Node runs it from a folder of bundles.
import { bundlesIn, startScanner } from './host/bundles/load.js';

startScanner(bundlesIn(__dirname, require));
