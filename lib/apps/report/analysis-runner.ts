import pLimit from 'p-limit';
import type { AnalysisContext } from '../../analytics/analysis.ts';
import { runAnalysis } from '../../analytics/registry.ts';
import type { QueryOptions, QueryResult, QuerySession } from '../../core/warehouse.ts';
import type { AnalysisName, AnalysisResultByName } from '../dashboard/analysis-types.ts';

/** Overlaps a remote warehouse's latency, and leaves capacity for its other users. */
const STATEMENT_CONCURRENCY = 4;

export type AnalysisInput = Record<string, string | number | undefined>;

export type AnalysisRunner = <Name extends AnalysisName>(
  name: Name,
  input: AnalysisInput,
) => Promise<AnalysisResultByName<Name>>;

/** Runs each distinct statement once. The analyses of a report repeat their scope and coverage statements. */
function createCachingSession(session: QuerySession): QuerySession {
  const limitConcurrency = pLimit(STATEMENT_CONCURRENCY);
  const resultsBySql = new Map<string, Promise<QueryResult>>();
  async function bufferResult(sql: string, options?: QueryOptions): Promise<QueryResult> {
    const { columns, rows } = await session.query(sql, options);
    return { columns, rows: await Array.fromAsync(rows) };
  }
  return {
    query: (sql, options) => resultsBySql.getOrInsertComputed(sql, () => limitConcurrency(bufferResult, sql, options)),
  };
}

/** The analyses of one runner share their statements' results, so use a runner for one report only. */
export function createAnalysisRunner(context: AnalysisContext): AnalysisRunner {
  const cachingContext = { ...context, session: createCachingSession(context.session), coverageCache: new Map() };
  return <Name extends AnalysisName>(name: Name, input: AnalysisInput) =>
    runAnalysis(name, input, cachingContext) as Promise<AnalysisResultByName<Name>>;
}
