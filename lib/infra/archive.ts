import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import type { IGrantable } from 'aws-cdk-lib/aws-iam';
import { BlockPublicAccess, Bucket, BucketEncryption, type IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { COPY_MANIFESTS_PREFIX, UNLOADS_PREFIX } from '../storage/keys.ts';
import { grantActions } from './grants.ts';
import { acknowledgeRule } from './nag.ts';

/** The key prefixes, or complete `.json` keys, for each operation. The empty prefix matches every key. */
interface ObjectAccess {
  get: string[];
  put?: string[];
  delete?: string[];
}

/** The bucket that stores every delivery permanently, and the pipeline's state. */
export class Archive extends Construct {
  readonly bucket: IBucket;

  constructor(scope: Construct, id: string, existingBucketName: string | undefined) {
    super(scope, id);
    this.bucket = existingBucketName ? Bucket.fromBucketName(this, 'Bucket', existingBucketName) : this.#createBucket();
  }

  grantAccess(grantee: IGrantable, access: ObjectAccess): void {
    const buildObjectArns = (keys: string[] = []) =>
      keys.map((key) => this.bucket.arnForObjects(key.endsWith('.json') ? key : `${key}*`));
    // Without s3:ListBucket, S3 returns 403 instead of 404 for a missing key.
    grantActions(grantee, ['s3:ListBucket'], [this.bucket.bucketArn]);
    grantActions(grantee, ['s3:GetObject'], buildObjectArns(access.get));
    grantActions(grantee, ['s3:PutObject', 's3:AbortMultipartUpload'], buildObjectArns(access.put));
    grantActions(grantee, ['s3:DeleteObject'], buildObjectArns(access.delete));
  }

  #createBucket(): Bucket {
    // Unversioned, because deliveries are never overwritten and `purge` must delete data permanently.
    const bucket = new Bucket(this, 'Bucket', {
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      encryption: BucketEncryption.S3_MANAGED,
      enforceSSL: true,
      // Retained in every case but the rollback of the deployment that created it, when it is still empty.
      removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
      lifecycleRules: [
        { abortIncompleteMultipartUploadAfter: Duration.days(1) },
        { prefix: COPY_MANIFESTS_PREFIX, expiration: Duration.days(7) },
        { prefix: UNLOADS_PREFIX, expiration: Duration.days(1) },
      ],
    });
    bucket.policy?.applyRemovalPolicy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE);
    acknowledgeRule(
      bucket,
      'S1',
      'Access logs would retain the names of purged sites. CloudTrail data events are an alternative.',
    );
    return bucket;
  }
}
