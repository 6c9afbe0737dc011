import type { RunStateRepository } from '../../storage/run-state.ts';
import type { Catalog } from '../catalog.ts';
import type { OrchestratorPorts } from '../ports.ts';
import { Dispatcher } from './dispatcher.ts';
import { JobRegistry } from './job-registry.ts';
import { PendingDeliveries } from './pending-deliveries.ts';
import { PropertyIndexCache } from './property-index-cache.ts';
import { RateLimiterRegistry } from './rate-limiter.ts';
import { RunMetrics } from './run-metrics.ts';

/** The components of one orchestrator invocation. Each owns one part of the state, which others change through it. */
export interface OrchestratorContext {
  readonly ports: OrchestratorPorts;
  readonly catalog: Catalog;
  readonly repository: RunStateRepository;
  readonly jobs: JobRegistry;
  readonly indexes: PropertyIndexCache;
  readonly pendingDeliveries: PendingDeliveries;
  readonly rateLimiters: RateLimiterRegistry;
  readonly dispatcher: Dispatcher;
  readonly metrics: RunMetrics;
}

export function createOrchestratorContext(
  ports: OrchestratorPorts,
  repository: RunStateRepository,
  catalog: Catalog,
): OrchestratorContext {
  const { state } = repository;
  const indexes = new PropertyIndexCache(ports);
  const rateLimiters = new RateLimiterRegistry(state.quotas, ports.clock.now());
  return {
    ports,
    catalog,
    repository,
    jobs: new JobRegistry(ports, repository),
    indexes,
    pendingDeliveries: new PendingDeliveries(state, indexes),
    rateLimiters,
    dispatcher: new Dispatcher(ports, rateLimiters),
    metrics: new RunMetrics(state),
  };
}
