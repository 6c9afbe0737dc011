import type { IGrantable } from 'aws-cdk-lib/aws-iam';
import type { StackOutputs } from '../runtimes/aws/names.ts';

/** What the load stage needs to know about a warehouse. */
export interface Destination {
  /** Connection settings for the loader and the command line. */
  outputs: StackOutputs;
  /** Whether the warehouse derives the database user from the caller's IAM role. */
  authenticatesAsRole: boolean;
  grantAccess(grantee: IGrantable): void;
}
