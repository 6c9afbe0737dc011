import { bingPlugin } from './bing/index.ts';
import { googleAdsPlugin } from './google-ads/index.ts';
import { searchConsolePlugin } from './search-console/index.ts';
import { webSearchPlugin } from './web-search/index.ts';

/** Every source. The config schema, its validation and the connectors are built from this list, in this order. */
export const sourcePlugins = [searchConsolePlugin, googleAdsPlugin, webSearchPlugin, bingPlugin] as const;

export type RegisteredSourcePlugin = (typeof sourcePlugins)[number];
