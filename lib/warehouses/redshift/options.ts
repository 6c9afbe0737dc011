import type { RedshiftDataClient } from '@aws-sdk/client-redshift-data';
import type { Clock, ObjectStore } from '../../core/ports.ts';

/**
 * Requires `workgroupName` or `clusterIdentifier`. Without `dbUser` or `secretArn`, Redshift authenticates the caller's
 * IAM identity.
 */
interface RedshiftTarget {
  workgroupName?: string;
  clusterIdentifier?: string;
  database: string;
  dbUser?: string;
  secretArn?: string;
}

export interface RedshiftOptions {
  client: RedshiftDataClient;
  target: RedshiftTarget;
  /** Returns the current version id of `target.secretArn`. Undefined without such a secret. */
  readSecretVersionId?: () => Promise<string>;
  schema: string;
  /** The IAM role that Redshift assumes to read `store`. */
  copyRoleArn: string;
  /** The bucket's region, if it can differ from Redshift's. */
  region?: string;
  /** Identifies this deployment. A migration rejects a schema that has a different owner. */
  owner: string;
  /** Database users, `GROUP name`, `ROLE name` or `PUBLIC`. */
  grantSelectTo: readonly string[];
  store: ObjectStore;
  clock: Clock;
}
