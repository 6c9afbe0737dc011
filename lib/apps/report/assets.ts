// In the loader's bundle, build.mjs replaces this module with one that contains the assets.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

/** The build bundles browser/ into dist/report/, which package.json maps to `#report/`. */
export const readAsset = (name: 'main.js' | 'style.css'): string =>
  readFileSync(createRequire(import.meta.url).resolve(`#report/${name}`), 'utf8');
