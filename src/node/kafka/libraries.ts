// The libraries that `restore` needs. The build makes them a file of its own, which no other command loads.

export {
  Connection,
  compressionsAlgorithms,
  createAPI,
  createTopicsV7,
  describeConfigsV4,
  fetchV12,
  findCoordinatorV4,
  incrementalAlterConfigsV1,
  initProducerIdV4,
  listOffsetsV6,
  metadataV9,
  offsetCommitV8,
  offsetFetchV8,
  produceV9,
  protocolErrors,
  protocolErrorsCodesById,
  Writer,
} from "@platformatic/kafka";
export { toPem } from "jks-js";
