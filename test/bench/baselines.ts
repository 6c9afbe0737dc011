// Other connectors' request plans, replayed in virtual time with no cost for processing or loading.
import { computeLatencyMs, computeLoadUnits } from '../../simulator/index.ts';

/** The row counts of one report, property and search type. */
export interface StreamProfile {
  type: string;
  dimensions: string[];
  /** The row count of each requested day, oldest first. */
  dailyRowCounts: number[];
}

export interface PlanCost {
  seconds: number;
  requests: number;
  loadUnits: number;
}

interface RequestPlan {
  windowDays: number;
  pageRows: number;
  concurrency: number;
  includesStream: (shape: StreamProfile) => boolean;
  /** When false, a page with fewer than `pageRows` rows ends the window. */
  readsToEmptyPage?: boolean;
}

const REQUESTS_PER_MINUTE = 1200;

const dayByDay: RequestPlan = {
  windowDays: 1,
  pageRows: 25_000,
  concurrency: 8,
  includesStream: ({ dailyRowCounts }) => dailyRowCounts.some(Boolean),
};

export const PLANS = {
  airbyte: { windowDays: 3, pageRows: 5000, concurrency: 40, includesStream: ({ type }) => type !== 'webMultimodal' },
  singer: {
    windowDays: 30,
    pageRows: 10_000,
    concurrency: 1,
    includesStream: ({ type }) => /^(web|image|video)$/.test(type),
  },
  dayByDay,
  dayByDayToEmpty: { ...dayByDay, readsToEmptyPage: true },
} satisfies Record<string, RequestPlan>;

const sumNumbers = (numbers: number[]) => numbers.reduce((sum, number) => sum + number, 0);

/** Yields each date window as the list of its sequential page requests. */
function* listWindows(
  profiles: StreamProfile[],
  { windowDays, pageRows, includesStream, readsToEmptyPage }: RequestPlan,
) {
  for (const { dailyRowCounts, dimensions } of profiles.filter(includesStream)) {
    for (let firstDayIndex = 0; firstDayIndex < dailyRowCounts.length; firstDayIndex += windowDays) {
      const window = dailyRowCounts.slice(firstDayIndex, firstDayIndex + windowDays);
      const pages = [];
      for (let remainingRowCount = sumNumbers(window); ;) {
        const rowCount = Math.min(remainingRowCount, pageRows);
        const dayCount = window.length;
        pages.push({
          milliseconds: computeLatencyMs('analytics', { rowCount, dayCount }),
          units: computeLoadUnits(dayCount, dimensions),
        });
        remainingRowCount -= rowCount;
        if (readsToEmptyPage ? rowCount === 0 : rowCount < pageRows) break;
      }
      yield pages;
    }
  }
}

/** Starts each request as soon as a connection is free and the rate limit allows it, so no request is refused. */
export function simulatePlan(profiles: StreamProfile[], plan: RequestPlan): PlanCost {
  const windows = listWindows(profiles, plan);
  const connections = Array.from({ length: plan.concurrency }, () => ({ freeAt: 0, pages: [] }));
  const startTimes = [];
  let endTime = 0;
  let loadUnitTotal = 0;
  while (connections.length > 0) {
    const connection = connections.reduce((a, b) => (b.freeAt < a.freeAt ? b : a));
    if (connection.pages.length === 0) connection.pages = windows.next().value ?? [];
    const page = connection.pages.shift();
    if (!page) {
      connections.splice(connections.indexOf(connection), 1);
      continue;
    }
    const start = Math.max(connection.freeAt, (startTimes.at(-REQUESTS_PER_MINUTE) ?? -Infinity) + 60_000);
    startTimes.push(start);
    connection.freeAt = start + page.milliseconds;
    endTime = Math.max(endTime, connection.freeAt);
    loadUnitTotal += page.units;
  }
  return { seconds: endTime / 1000, requests: startTimes.length, loadUnits: loadUnitTotal };
}

/** The cost of one streamed request for each Ads report and customer, sent sequentially. */
export const simulateSequentialAdsPlan = (responseRowCounts: number[]): PlanCost => ({
  seconds: sumNumbers(responseRowCounts.map((rowCount) => computeLatencyMs('ads', { rowCount }))) / 1000,
  requests: responseRowCounts.length,
  loadUnits: 0,
});
