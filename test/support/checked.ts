import { reportOn, storageOf } from "./logs.js";

/** What makes a directory the whole log directory of broker 1, after a clean stop. */
export const STOPPED_BROKER = { "meta.properties": "version=0\nbroker.id=1\n", ".kafka_cleanshutdown": "" };

export const notableIn = (report) =>
  [report, ...report.partitions].flatMap(({ findings }) => findings).filter(({ severity }) => severity !== "info");

/** The verdict, and then each error and warning with its file. */
export const linesOf = (report) => [
  report.verdict,
  ...notableIn(report).map(({ severity, code, file }) => `${severity} ${code} ${file}`),
];

/** A null file is left out. */
export const checkFiles = (files, paths) =>
  reportOn(storageOf(Object.fromEntries(Object.entries(files).filter(([, data]) => data !== null))), paths);
