import { META_PROPERTIES } from "../format/files/names.js";

/** Whether a file of this name may be a node's config. */
export const isConfigName = (path: string): boolean =>
  /\.properties(\.txt)?$/i.test(path) && path.split("/").at(-1) !== META_PROPERTIES;

/** The words in a printed command that the user must replace. */
export const PLACEHOLDER =
  /\b((?:LOG|PARTITION|BACKUP|REPAIRED|OTHER_COPY)_DIR|PARENT_DIR_\d+|HOST|GROUP|TOPIC|PARTITION|OUTCOME|FIRST_OR_LAST)\b/;
