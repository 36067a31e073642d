// The `segscan` command. Compiling the program takes longer than a small check does, so this starts it from the
// bytecode that the build has saved.
import { existsSync, readFileSync, statSync } from "node:fs";
import { Script } from "node:vm";

const filename = `${__dirname}/segscan-standalone.cjs`;
// V8 accepts bytecode from any Node with its own version number, and may then crash. So the file is named for the
// build of Node that made it, and the program's size tells apart two builds of one release.
const nodeBytes = statSync(process.execPath, { throwIfNoEntry: false })?.size;
export const cachePath = `${__dirname}/segscan-${process.version}-${process.arch}-${nodeBytes}.bytecode`;
// The build writes only ASCII. The first line, which names the interpreter, becomes a comment.
const source = `(function (require) {//${readFileSync(filename, "latin1")}\n})`;

export const script = new Script(source, {
  filename,
  ...(existsSync(cachePath) && { cachedData: readFileSync(cachePath) }),
});
(script.runInThisContext() as (load: typeof require) => void)(require);
