// Summarizes a finished property job from the property's index.
import { type StreamRef, toStreamKey } from '../../core/archive.ts';
import type { Job } from '../../core/run-state.ts';
import type { Connector } from '../../core/source.ts';
import type { Property } from '../../core/task.ts';
import type { PropertyIndex } from '../../storage/property-index.ts';
import type { OrchestratorPorts } from '../ports.ts';

function addDeliveries(job: Job, index: PropertyIndex, streams: readonly StreamRef[], now: number): void {
  const streamKeys = new Set(streams.map(toStreamKey));
  for (const delivery of index.takeUnreportedDeliveries(job.accountId, job.requestedAt, now)) {
    if (!streamKeys.has(toStreamKey(delivery))) continue;
    job.deliveries.push(delivery.key);
    job.files.push(...delivery.files);
    job.slices += delivery.sliceCount;
    job.rows += delivery.rowCount;
    job.cleaned += delivery.cleanedValueCount;
  }
}

/** Adds the property's deliveries to `job`, and emits the property's health. */
export function addPropertyResults(
  ports: Pick<OrchestratorPorts, 'clock' | 'emit'>,
  { planner }: Connector,
  job: Job,
  property: Property,
  index: PropertyIndex,
): void {
  const { accountId, requestedAt } = job;
  const streams = planner.listStreams(accountId, property.id);
  addDeliveries(job, index, streams, ports.clock.now());
  const getStreamIndex = (stream: StreamRef) => index.getStream(stream);
  const health = planner.getHealth({ accountId, property, requestedAt, getStreamIndex });
  ports.emit({ kind: 'health', accountId, property: property.id, health });
}
