// All that segscan uses of the AWS SDK. The build bundles this file by itself, for Node.

export {
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  S3Client,
  type S3ClientConfig,
} from "@aws-sdk/client-s3";
export { state as versionWarning } from "@aws-sdk/core/client";
export { fromEnv } from "@aws-sdk/credential-provider-env";
export { loadSharedConfigFiles } from "@smithy/core/config";
