import { isIP } from 'node:net';

const LOOPBACK_HOSTS = ['127.0.0.1', 'localhost', '[::1]'];
const WILDCARD_ADDRESSES = ['0.0.0.0', '::'];

export interface HostOptions {
  /** The address that the server binds. */
  host: string;
  /** Further names under which clients reach the server, such as that of a reverse proxy. */
  allowedHosts: readonly string[];
}

export const toUrlHost = (host: string): string => (isIP(host) === 6 ? `[${host}]` : host);

export const isLoopbackHost = (host: string): boolean => LOOPBACK_HOSTS.includes(toUrlHost(host));

/** Rejecting unknown names defeats DNS rebinding, in which another site points its own name at this server. */
export function isAllowedHost(hostname: string, { host, allowedHosts }: HostOptions): boolean {
  const knownHosts = [...LOOPBACK_HOSTS, host, ...allowedHosts].map((name) => toUrlHost(name).toLowerCase());
  if (knownHosts.includes(hostname)) return true;
  return WILDCARD_ADDRESSES.includes(host) && isIP(hostname.replaceAll(/[[\]]/g, '')) !== 0;
}
