import type { PlanCost } from './baselines.ts';
import type { MeasuredRun } from './command-line.ts';
import { checkAtLeast, checkAtMost, printRow } from './print.ts';
import type { Workload } from './workloads.ts';

type RunMeasurement = Omit<MeasuredRun, 'stdout' | 'stderr' | 'cpuSeconds' | 'megabytes'> & Partial<MeasuredRun>;

const PLAN_NAMES = {
  airbyte: "Airbyte's plan",
  singer: "the Singer tap's plan",
  dayByDay: 'day by day',
  dayByDayToEmpty: 'day by day, on to an empty page',
  sequential: 'one report after another',
};

/** Each ratio is relative to the best of the Airbyte, Singer and day-by-day plans on that measure. */
const TARGET_RATIOS = {
  small: { speedup: 20, requestReduction: 4, maxLoadRatio: 1.5 },
  agency: { speedup: 80, requestReduction: 10, maxLoadRatio: 1.5 },
  large: { speedup: 2.5, requestReduction: 1, maxLoadRatio: 1.25 },
  shortfall: { speedup: 10, requestReduction: 1.5 },
};

export function printRun(name: string, run: RunMeasurement, plans: Record<string, PlanCost> = run.plans): void {
  printRow('', 'seconds', 'requests', 'load units', 'refused', ...(run.cpuSeconds ? ['CPU s', 'peak MB'] : []));
  printRow(name, run.seconds, run.requests, run.loadUnits, run.refused, run.cpuSeconds, run.megabytes);
  for (const [plan, cost] of Object.entries(plans))
    printRow(PLAN_NAMES[plan], cost.seconds, cost.requests, cost.loadUnits);
  checkAtMost(`streams that differ, in ${run.rows.toLocaleString('en')} rows`, run.differences.length, 0);
  for (const difference of run.differences.slice(0, 5)) printRow(`  ${difference}`);
  if (run.megabytes) checkAtMost('peak memory, MB', run.megabytes, 1024);
}

export function checkFirstLoadTargets(workload: string, { plans, seconds, requests, loadUnits }: RunMeasurement): void {
  if (workload === 'ads') return checkAtLeast('times sooner', plans.sequential.seconds / seconds, 10);
  const getBestPlanValue = (measure: keyof PlanCost) =>
    Math.min(...[plans.airbyte, plans.singer, plans.dayByDay].map((cost) => cost[measure]));
  checkAtLeast('times sooner', getBestPlanValue('seconds') / seconds, TARGET_RATIOS[workload].speedup);
  checkAtLeast(
    'times fewer requests',
    getBestPlanValue('requests') / requests,
    TARGET_RATIOS[workload].requestReduction,
  );
  if (!TARGET_RATIOS[workload].maxLoadRatio) return;
  checkAtMost(
    'load units over the lightest plan',
    loadUnits / getBestPlanValue('loadUnits'),
    TARGET_RATIOS[workload].maxLoadRatio,
  );
}

/** Plain totals by date. A control total has a filter or an aggregation type. */
const isProbe = ({ api, json }) =>
  api === 'analytics' &&
  json.dimensions.join() === 'date' &&
  !json.dimensionFilterGroups?.length &&
  json.aggregationType !== 'byPage';

const SEARCH_TYPE_COUNT = 7;
/** Each site has one sitemap index. */
const SITEMAP_REQUESTS_PER_SITE = 2;

export function checkNightTargets(
  { sites }: Workload,
  { requestLog, digests }: RunMeasurement,
  readsPerStream: number,
): void {
  const countRequests = (api: string) => requestLog.filter((call) => call.api === api).length;
  const probeCount = requestLog.filter(isProbe).length;
  const streams = digests.filter(({ stream, row_count }) => row_count > 0 && !stream.startsWith('gsc_totals'));
  checkAtMost('probes', probeCount, sites.length * SEARCH_TYPE_COUNT);
  checkAtMost(
    'site and sitemap calls',
    countRequests('sites') + countRequests('sitemaps'),
    1 + sites.length * SITEMAP_REQUESTS_PER_SITE,
  );
  checkAtMost(
    'other requests for each stream with data',
    (countRequests('analytics') - probeCount) / streams.length,
    readsPerStream,
  );
}
