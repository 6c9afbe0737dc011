import { mkdir, open } from 'node:fs/promises';
import { join } from 'node:path';
import { tryLock } from 'fs-native-extensions';
import { SECOND } from '../../core/dates.ts';
import { OperationError } from '../../core/errors.ts';
import type { Clock } from '../../core/ports.ts';

const LOCK_TIMEOUT_MS = 10 * SECOND;
const POLL_INTERVAL_MS = 100;

/**
 * Runs `operation` while holding an exclusive lock on `directory`. The operating system releases the lock when the
 * process exits, so a lock is never stale.
 */
export async function withDirectoryLock<T>(directory: string, clock: Clock, operation: () => Promise<T>): Promise<T> {
  await mkdir(directory, { recursive: true, mode: 0o700 });
  await using lockFile = await open(join(directory, '.lock'), 'a+');
  const deadline = clock.now() + LOCK_TIMEOUT_MS;
  while (!tryLock(lockFile.fd)) {
    if (clock.now() > deadline) {
      throw new OperationError(
        `Another searchlode process holds the lock on ${directory}.`,
        'Wait for it to exit, or stop it.',
      );
    }
    await clock.sleep(POLL_INTERVAL_MS);
  }
  return await operation();
}
