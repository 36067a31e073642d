// Draws docs/performance.svg from the table in docs/performance.md: how each figure stands against its bar.
import { readFileSync, writeFileSync } from "node:fs";

const [ROW_PIXELS, LABEL_PIXELS, OCTAVE_PIXELS, OCTAVES] = [18, 640, 70, 2];
const middle = LABEL_PIXELS + OCTAVES * OCTAVE_PIXELS;

const rows = Array.from(
  readFileSync("docs/performance.md", "utf8").matchAll(
    /^\| ([^|]+) \|[^|]+\|[^|]+\| ([\d.]+) \| at (least|most) ([\d.]+)/gm,
  ),
  ([, work = "", ratio, kind, bar]) => ({
    work: work.replaceAll("`", ""),
    margin: (Number(ratio) / Number(bar)) ** (kind === "least" ? 1 : -1),
  }),
);
const marks = rows.map(({ work, margin }, at) => {
  const [y, width] = [40 + at * ROW_PIXELS, Math.min(Math.abs(Math.log2(margin)), OCTAVES) * OCTAVE_PIXELS];
  const bar = `x="${(margin < 1 ? middle - width : middle).toFixed(1)}" y="${y - 11}" width="${Math.max(width, 1).toFixed(1)}" height="13"`;
  return `<text x="8" y="${y}">${work}</text><rect ${bar} fill="${margin < 1 ? "#b3261e" : "#3d7a52"}"/>`;
});
const [width, height] = [middle + OCTAVES * OCTAVE_PIXELS + 10, 40 + rows.length * ROW_PIXELS];
const lines = [
  `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" font-family="sans-serif" font-size="12">`,
  "<title>Each figure against its bar</title>",
  `<rect width="${width}" height="${height}" fill="#fff"/>`,
  `<text x="${middle - 8}" y="18" text-anchor="end">misses, up to 4 times</text><text x="${middle + 8}" y="18">beats, up to 4 times</text>`,
  ...marks,
  `<path d="M${middle} 6V${height}" stroke="#000"/>`,
  "</svg>",
];
writeFileSync("docs/performance.svg", `${lines.join("\n")}\n`);
