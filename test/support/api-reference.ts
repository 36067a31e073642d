// Turns API Extractor's models into the reference page.

const commentOf = ({ docComment = "" }) =>
  docComment
    .replace(/^\/\*\*|\*\/\s*$/g, "")
    .replace(/^\s*\* ?/gm, "")
    .replace(/\{@link ([^}]*)\}/g, "`$1`")
    .replace(/@param (\S+) -?/g, "`$1`:")
    .replace(/\s+/g, " ")
    .trim();

const codeOf = ({ excerptTokens }) =>
  excerptTokens
    .map(({ text }) => text)
    .join("")
    .replace(/^export (declare )?|;\s*$/g, "")
    .replace(/(\?: [^;]*?) \| undefined/g, "$1")
    .replace(/(?<=\w)_\d\b/g, "")
    .replace(/\s+/g, " ")
    .trim();

function sectionOf(item) {
  const members = (item.members ?? [])
    .filter(({ name = "" }) => !name.endsWith("Callback"))
    .flatMap((member) => [...(commentOf(member) ? [`  // ${commentOf(member)}`] : []), `  ${codeOf(member)};`]);
  const code = members.length === 0 ? [codeOf(item)] : [`${codeOf(item)} {`, ...members, "}"];
  return [`### ${item.name.replace(/_\d$/, "")}`, commentOf(item), ["```ts", ...code, "```"].join("\n")];
}

const isCallable = ({ kind }) => kind === "Function" || kind === "Class";

/** @param models By the entry point's name. */
export function referenceOf(models) {
  const entries = [...models].flatMap(([name, model]) => {
    const items = model.members[0].members.toSorted((a, b) => isCallable(b) - isCallable(a));
    return [`## ${name}`, ...items.flatMap(sectionOf)];
  });
  const lead =
    "Every export of each entry point, generated from its TSDoc. [The library](library.md) shows how they are used.";
  return `${["# API reference", lead, ...entries].join("\n\n")}\n`;
}
