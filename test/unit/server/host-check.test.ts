import { expect, it } from 'vitest';
import { isAllowedHost } from '../../../lib/apps/server/host-check.ts';

it.each([
  { hostname: '127.0.0.1', host: '127.0.0.1', allowedHosts: [], expected: true },
  { hostname: 'localhost', host: '127.0.0.1', allowedHosts: [], expected: true },
  { hostname: 'rebound.example', host: '127.0.0.1', allowedHosts: [], expected: false },
  { hostname: 'localhost.example', host: '127.0.0.1', allowedHosts: [], expected: false },
  { hostname: '192.0.2.1', host: '127.0.0.1', allowedHosts: [], expected: false },
  { hostname: '192.0.2.1', host: '0.0.0.0', allowedHosts: [], expected: true },
  { hostname: 'rebound.example', host: '0.0.0.0', allowedHosts: [], expected: false },
  { hostname: 'seo.example', host: '127.0.0.1', allowedHosts: ['SEO.example'], expected: true },
])('returns $expected for $hostname on $host with $allowedHosts', ({ hostname, expected, ...options }) => {
  expect(isAllowedHost(hostname, options)).toBe(expected);
});
