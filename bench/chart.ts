// Draws docs/performance.svg from the table in docs/performance.md: our speed as a multiple of each peer's.
import { readFileSync, writeFileSync } from "node:fs";

const [ROW_PIXELS, EVEN_AT, OCTAVE_PIXELS, WIDTH] = [22, 560, 42, 890];

const table = readFileSync("docs/performance.md", "utf8").replaceAll("`", "");
const rows = [...table.matchAll(/^\| ([^|]+) \| ([^|]+) \|[^|]+\|[^|]+\| ([\d.]+) \|$/gm)];
const marks = rows.map(([, work, peer, speed], at) => {
  const [y, length] = [44 + at * ROW_PIXELS, Math.round(Math.log2(Number(speed)) * OCTAVE_PIXELS)];
  const bar = `x="${EVEN_AT + Math.min(length, 0)}" y="${y - 12}" width="${Math.abs(length)}" height="15"`;
  return (
    `<text x="8" y="${y}">${work}, over ${peer}</text><rect ${bar} fill="${length < 0 ? "#8a8f98" : "#3d7a52"}"/>` +
    `<text x="${EVEN_AT + Math.max(length, 0) + 6}" y="${y}">${speed}</text>`
  );
});
const height = 40 + rows.length * ROW_PIXELS;
const lines = [
  `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" font-family="sans-serif" font-size="12">`,
  "<title>segscan's speed as a multiple of each peer's</title>",
  `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
  `<text x="${EVEN_AT - 8}" y="18" text-anchor="end">slower</text><text x="${EVEN_AT + 8}" y="18">faster, on a log scale</text>`,
  ...marks,
  `<path d="M${EVEN_AT} 6V${height}" stroke="#000"/>`,
  "</svg>",
];
writeFileSync("docs/performance.svg", `${lines.join("\n")}\n`);
