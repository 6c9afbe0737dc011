// Lets an analysis read Bing's tables, alone or beside Google's.
import * as z from 'zod';
import { selectAccounts } from '../core/account-selection.ts';
import { buildChoiceSchema } from '../core/config-schemas.ts';
import { UsageError } from '../core/errors.ts';
import type { Analysis, AnalysisContext, AnalysisResult, Note } from './analysis.ts';
import { buildInputSchema } from './input.ts';
import { NoDataError } from './scope.ts';

import { BING_TABLES, SEARCH_CONSOLE_TABLES } from './tables.ts';

const ENGINE_NAMES = ['google', 'bing'] as const;
type EngineName = (typeof ENGINE_NAMES)[number];

const ENGINES = {
  google: { label: 'Google', configKey: 'searchConsole', tables: SEARCH_CONSOLE_TABLES },
  bing: { label: 'Bing', configKey: 'bing', tables: BING_TABLES },
} as const;

interface EngineInput extends Record<string, unknown> {
  account?: string;
  source?: EngineName | 'all';
}

/** Without `source`, it selects Google, unless the accounts read only Bing. */
function selectEngines({ account, source }: EngineInput, { config }: AnalysisContext): EngineName[] {
  const accounts = selectAccounts(config, account);
  const configuredNames = ENGINE_NAMES.filter((name) =>
    accounts.some((candidate) => candidate[ENGINES[name].configKey]),
  );
  if (source === 'bing' && !configuredNames.includes(source)) {
    throw new UsageError('No selected account has `bing`.', 'Add it to the config, and run `searchlode sync`.');
  }
  if (source === 'all' && configuredNames.length > 0) return configuredNames;
  return [(source === 'all' ? undefined : source) ?? configuredNames[0] ?? 'google'];
}

/** The period and the day counts are those of the first result. */
function mergeResults(results: [AnalysisResult, ...AnalysisResult[]], notes: Note[]): AnalysisResult {
  const [firstResult] = results;
  return {
    ...firstResult,
    rows: results.flatMap(({ rows }) => rows),
    totalRowCount: results.reduce((sum, { totalRowCount }) => sum + totalRowCount, 0),
    coverage: {
      ...firstResult.coverage,
      tables: results.flatMap(({ coverage }) => coverage.tables),
      isComplete: results.every(({ coverage }) => coverage.isComplete),
    },
    notes,
  };
}

/**
 * Adds the parameter and the column `source` to `analysis`. With `sharesPeriod`, Bing's period ends on the same day as
 * Google's when both are read.
 */
export function addEngineSelection(analysis: Analysis, { sharesPeriod = true } = {}): Analysis {
  async function executeForEngine(name: EngineName, input: EngineInput, context: AnalysisContext) {
    const result = await analysis.execute(input, { ...context, tables: ENGINES[name].tables });
    return { ...result, rows: result.rows.map((row) => ({ ...row, source: name })) };
  }

  /** An engine that lacks the site, the dimension or any data is left out with a note, unless all are. */
  async function executeForEngines(names: EngineName[], input: EngineInput, context: AnalysisContext) {
    const results: AnalysisResult[] = [];
    const errors: Error[] = [];
    const notes: Note[] = [];
    for (const name of names) {
      const { label } = ENGINES[name];
      const to = input.to ?? (sharesPeriod ? results[0]?.period.to : undefined);
      try {
        const result = await executeForEngine(name, { ...input, to }, context);
        results.push(result);
        notes.push(...result.notes.map((note) => ({ ...note, message: `${label}: ${note.message}` })));
      } catch (error) {
        if (!(error instanceof UsageError || error instanceof NoDataError)) throw error;
        errors.push(error);
        notes.push({ code: 'not_configured', message: `${label} is left out. ${error.message}` });
      }
    }
    const [firstResult, ...otherResults] = results;
    if (!firstResult) throw errors[0]!;
    return mergeResults([firstResult, ...otherResults], notes);
  }

  const sourceSchema = buildChoiceSchema([...ENGINE_NAMES, 'all']).optional();
  return {
    ...analysis,
    inputSchema: buildInputSchema({ ...analysis.inputSchema.shape, source: sourceSchema }),
    rowSchema: analysis.rowSchema.extend({ source: z.enum(ENGINE_NAMES) }),
    execute(input: EngineInput, context) {
      const names = selectEngines(input, context);
      return names.length === 1
        ? executeForEngine(names[0]!, input, context)
        : executeForEngines(names, input, context);
    },
  };
}
