import { bundle } from "./bundle.ts" with { type: "macro" };

const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>lazy</title>
<link rel="icon" href="/icon.svg">
<link rel="stylesheet" href="/page.css">
<script type="module" src="/page.js"></script>
<body></body>
</html>`;

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="#5558d9"/>
<path d="M6 14a3.75 4 0 0 0 7.5 0M18.5 14a3.75 4 0 0 0 7.5 0" fill="none" stroke="#fff" stroke-width="2.6" stroke-linecap="round" stroke-linejoin="round"/></svg>`;

/** All that is served without a session. None of it says anything about the project. */
export const ASSETS: Map<string, { type: string; text: string }> = new Map([
  ["/", { type: "text/html", text: PAGE }],
  ["/icon.svg", { type: "image/svg+xml", text: ICON }],
  ["/page.js", { type: "text/javascript", text: bundle("main.tsx") }],
  ["/page.css", { type: "text/css", text: bundle("styles/main.css") }],
]);
