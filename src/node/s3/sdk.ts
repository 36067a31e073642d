// The libraries that buckets need. The build bundles this file by itself, for Node.
// The AWS SDK's S3 client is not among them: it takes about 1 ms of CPU for each request.

export { fromEnv } from "@aws-sdk/credential-provider-env";
export { defaultProvider } from "@aws-sdk/credential-provider-node";
export { loadSharedConfigFiles } from "@smithy/core/config";
export { buildQueryString, escapeUriPath } from "@smithy/core/protocols";
export { Hash } from "@smithy/core/serde";
export { SignatureV4 } from "@smithy/signature-v4";
export { XMLParser } from "fast-xml-parser";
