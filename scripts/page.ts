import { createHash } from "node:crypto";

const ICON =
  "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Cpath fill='%23146b3a' d='M0 4h16v8H0z'/%3E%3Cpath fill='%23ff948c' d='M9 2h3v12H9z'/%3E%3C/svg%3E";

const hashOf = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

/** The whole page. Its policy lets only this script and this style run, and lets nothing reach a network. */
export function pageOf(script: string, style: string): string {
  if (/<\/script|<!--/i.test(script)) throw new Error("the script would end its own element");
  const policy = `default-src 'none'; script-src ${hashOf(script)} 'wasm-unsafe-eval'; style-src ${hashOf(style)}; worker-src blob:; img-src data:; form-action 'none'; base-uri 'none'`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>segscan: check a Kafka log for damage</title>
<link rel="icon" href="${ICON}">
<style>${style}</style>
</head>
<body>
<noscript>segscan checks your files inside this page, and needs JavaScript to do it.</noscript>
<script>${script}</script>
</body>
</html>
`;
}
