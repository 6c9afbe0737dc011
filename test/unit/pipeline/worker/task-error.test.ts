import { describe, expect, it } from 'vitest';
import {
  BudgetExhaustedError,
  CredentialsError,
  PermanentError,
  QuotaError,
  SignInError,
  TransientError,
  UnavailableError,
} from '../../../../lib/core/errors.ts';
import { toTaskError } from '../../../../lib/pipeline/worker/task-error.ts';

describe('toTaskError', () => {
  it.each([
    ['QuotaError', new QuotaError('load', 'message', [1000]), { kind: 'quota', quota: 'load', retryDelaysMs: [1000] }],
    ['RefusedError', new PermanentError('property', 'message', 'fix'), { kind: 'permanent', scope: 'property' }],
    ['SignInError', new SignInError('message', 'fix'), { kind: 'permanent', scope: 'login' }],
    ['UnavailableError', new UnavailableError('message'), { kind: 'permanent', scope: 'stream' }],
    ['CredentialsError', new CredentialsError('message', 'fix'), { kind: 'permanent', scope: 'login' }],
    ['UnexpectedError', new Error('ENOSPC: no space left on device'), { kind: 'permanent', scope: 'login' }],
    ['TransientError', new TransientError('message'), { kind: 'transient' }],
    ['UnexpectedError', new TypeError('message'), { kind: 'transient' }],
  ])('returns the code %s for %s', (code, error, expected) => {
    expect(toTaskError(error)).toMatchObject({ ...expected, failure: { code } });
  });

  it('returns no error for an exhausted request budget', () => {
    expect(toTaskError(new BudgetExhaustedError())).toBeUndefined();
  });
});
