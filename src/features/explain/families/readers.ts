// Error lines of those who read a log: consumers, and Graylog.

import type { Family } from "./family.js";

export const READER_FAMILIES: readonly Family[] = [
  [
    /Unknown magic byte!|(Error|Exception) deserializing (record|key|value)|RecordDeserializationException/i,
    [],
    [
      "The client's deserializer does not fit a record, as when a Schema Registry one meets a plain value. The log itself is not at fault: segscan dump shows the bytes.",
    ],
    "none",
    "healed",
  ],
  [
    /graylog2-committed-read-offset|journal has more messages|Journal\b.*(offset|Unable to start logmanager)/i,
    ["bad-read-offset", "torn-write", "bad-length"],
    [
      "Graylog's journal is damaged, or its read offset does not fit it. segscan repair mends both, so there is no need to delete the journal.",
    ],
    "journal",
    "healed",
  ],
  [
    /offsets? (\S+ )?(is |are )?out of range|out of range for partition|OFFSET_OUT_OF_RANGE|Offset_?OutOfRange|outside the range of offsets|not within the range of offsets|we only have log segments in the range/i,
    ["offset-out-of-range", "log-too-short"],
    [
      "Retention deleted the records before the group had read them. That is not damage, but those records are gone.",
      "Or the group is past the log's end: the log was cut, or its topic was made again.",
    ],
    "groups",
    "healed",
  ],
];
