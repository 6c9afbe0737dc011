import { expect, it } from 'vitest';
import { findNameError } from '../../../lint/vocabulary.js';

it.each(['ringAt', 'MAX_STRIKES', 'PropertyLane', 'scratchFolder', 'each', 'Shift', 'statusOf', 'sourcesFor'])(
  'rejects the name %s',
  (name) => {
    expect(findNameError(name)).toContain(name);
  },
);

it.each(['toString', 'startedAt', 'getStatus', 'waitFor', 'outputDirectory', 'planeCount', 'forEachRow'])(
  'accepts the name %s',
  (name) => {
    expect(findNameError(name)).toBeUndefined();
  },
);
