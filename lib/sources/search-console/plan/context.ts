// Queries on the planner's input that every kind of stream needs.
import type { StreamRef } from '../../../core/archive.ts';
import type { Report } from '../../../core/report.ts';
import type { TaskPlan } from '../../../core/task.ts';
import type { TaskParams } from '../task-params.ts';
import type { SitePlanInput } from '../types.ts';

/** The fields that all of a site's Search Analytics tasks share. */
export type TaskDefaults = Pick<TaskPlan, 'quotas' | 'expiringBefore' | 'settledBefore'>;

export const isReportRequested = ({ filter }: SitePlanInput, { name }: Report): boolean =>
  (filter.report ?? name) === name;

export const listRunningTasks = ({ runningTasks }: SitePlanInput, { table, variant }: StreamRef) =>
  runningTasks.filter((task) => task.table === table && task.variant === variant) as TaskPlan<TaskParams>[];
