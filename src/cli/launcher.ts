// The `segscan` command. Compiling the program takes longer than a small check does, so this starts it from the
// bytecode that the build has saved. V8 ignores that if another version of Node made it.
import { existsSync, readFileSync } from "node:fs";
import { Script } from "node:vm";

const filename = `${__dirname}/segscan-standalone.cjs`;
const cachePath = `${__dirname}/segscan.bytecode`;
// The build writes only ASCII. The first line, which names the interpreter, becomes a comment.
const source = `(function (require) {//${readFileSync(filename, "latin1")}\n})`;

export const script = new Script(source, {
  filename,
  ...(existsSync(cachePath) && { cachedData: readFileSync(cachePath) }),
});
(script.runInThisContext() as (load: typeof require) => void)(require);
