import * as z from 'zod';
import type { Day } from '../../core/dates.ts';
import type { SourceState } from '../../core/task.ts';
import type { StateSchema } from '../state-boundary.ts';
import { buildRenamingCodec } from '../state-codec.ts';

/** The number of successful, and therefore billed, requests for one query on one day. */
export interface DailyUsage {
  day: Day;
  requestCount: number;
}

export interface WebSearchState extends SourceState {
  stream: { usage?: DailyUsage };
}

const dailyUsageCodec = buildRenamingCodec({ day: z.string(), requestCount: z.number() }, { requestCount: 'requests' });

export const stateSchema: StateSchema<WebSearchState> = {
  stream: buildRenamingCodec({ usage: dailyUsageCodec.optional() }, { usage: 'spent' }),
};
