// The script that puts a rebuild's output for one node in place. It can run on the node's own host.

import { basename, dirname, relative, resolve } from "node:path";
import type { DirectoryChange } from "../../features/rebuild/directories.js";
import type { Move } from "../../features/rebuild/result.js";
import { META_PROPERTIES } from "../../format/files/names.js";
import { shellWord } from "../../text/escape.js";

export const INSTALL_SCRIPT = "install.sh";

const START = `#!/bin/sh
# Installs the rebuilt metadata of one Kafka node, which must be stopped. What it replaces goes to replaced/, beside it.
# Its arguments are the node's directories, in the order below, if they now lie elsewhere.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
fail() { echo "$0: $1" >&2; exit 2; }
own() {
  for line in "node.id=$2" "cluster.id=$3" \${4:+"directory.id=$4"}; do
    grep -qsxF "$line" "$1/meta.properties" || fail "$1 is not the directory that this expects in its place: it lacks $line"
  done
  if [ -e "$1/.lock" ] && grep -qs ":$(stat -c %i "$1/.lock") " /proc/locks; then fail "a running broker holds the lock of $1"; fi
}
fresh() { [ -d "$1" ] && { [ ! -e "$1/meta.properties" ] || cmp -s "$1/meta.properties" "$here/$2"; } || fail "$1 must be a new, empty directory"; }
# Names are used twice, so only a mark says which renames an earlier run has made.
rename() {
  [ ! -e "$here/replaced/renamed.$1" ] || return 0
  if [ -e "$2" ] && [ ! -e "$3" ]; then mv "$2" "$3"; elif [ -e "$2" ] || [ ! -e "$3" ]; then fail "$2 cannot become $3"; fi
  mkdir -p "$here/replaced" && touch "$here/replaced/renamed.$1" && sync "$here/replaced" "$(dirname "$3")"
}
put() {
  mkdir -p "$here/replaced/$(dirname "$1")"
  if [ -e "$2/$3" ] && [ ! -e "$here/replaced/$1" ]; then
    rm -rf "$here/replaced/$1.part"
    cp -pR "$2/$3" "$here/replaced/$1.part"
    sync
    mv "$here/replaced/$1.part" "$here/replaced/$1"
  fi
  rm -rf "$2/$3"
  cp -pR "$here/$1" "$2/$3"
  chown -R "$(stat -c %u:%g "$2")" "$2/$3"
}
[ ! -e "$here/replaced/done" ] || fail "it is installed already"
`;

/** @param directories Those of one node, each log directory before the metadata log in it. */
export function installScript(
  clusterId: string,
  nodeId: number,
  directories: readonly DirectoryChange[],
  moves: readonly Move[],
): string {
  const logDirectories = directories.filter(({ isPartition }) => !isPartition);
  const variableOf = (path: string): string =>
    `"$dir${logDirectories.findIndex((found) => resolve(found.path) === resolve(path)) + 1}"`;
  const sourceOf = (name: string): string => shellWord(name.slice(name.indexOf("/") + 1));
  const within = (path: string): string => {
    const { path: root = "" } = logDirectories.find((found) => !relative(found.path, path).startsWith("..")) ?? {};
    return `${variableOf(root)}/${shellWord(relative(root, path))}`;
  };
  const lines = [
    ...logDirectories.map(
      ({ path }, at) => `dir${at + 1}=${shellWord(resolve(path))}; [ $# -lt ${at + 1} ] || dir${at + 1}=\${${at + 1}}`,
    ),
    ...logDirectories.map(({ path, name, changes, directoryId }) =>
      changes.has(META_PROPERTIES)
        ? `fresh ${variableOf(path)} ${sourceOf(`${name}/${META_PROPERTIES}`)}`
        : `own ${variableOf(path)} ${nodeId} ${[clusterId, directoryId ?? []].flat().map(shellWord).join(" ")}`,
    ),
    ...moves.map(({ from, to }, at) => `rename ${at} ${within(from)} ${within(to)}`),
    ...directories.flatMap(({ path, name, isPartition, changes }) =>
      isPartition
        ? `put ${sourceOf(name)} ${variableOf(dirname(path))} ${basename(path)}`
        : Array.from(changes.keys(), (file) => `put ${sourceOf(`${name}/${file}`)} ${variableOf(path)} ${file}`),
    ),
    "sync",
    'touch "$here/replaced/done"',
    `echo "Node ${nodeId} is ready to start."`,
  ];
  return `${START}${lines.join("\n")}\n`;
}
