import type { ServerResponse } from 'node:http';
import { escapeUTF8 } from 'entities';
import { redact } from '../../log/secrets.js';
import { SECURITY_HEADERS } from '../dashboard/page.js';

/** These pages are for people who are not signed in, and so may not load the dashboard's own style. */
export const STYLE = `:root { color-scheme: light dark; font: 1rem / 1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
body { margin: 0; background: light-dark(#f5f6f7, #0f1216); color: light-dark(#1b2026, #e5e9ee); }
main { max-width: 26rem; margin: 18vh auto 0; padding: 1.5rem; text-align: center; }
h1 { font-size: 1.375rem; }
a { display: inline-block; margin-top: 0.5rem; padding: 0.5rem 1.25rem; border-radius: 0.5rem; }
a { background: #0f766e; color: #fff; font-weight: 600; text-decoration: none; }
`;

interface Message {
  title: string;
  text: string;
  /** The query of the view to go to after signing in. */
  to?: string;
}

export function sendPage(response: ServerResponse, status: number, { title, text, to }: Message): void {
  const signIn = to ? `sign-in?${new URLSearchParams({ to })}` : 'sign-in';
  response.writeHead(status, { ...SECURITY_HEADERS, 'content-type': 'text/html; charset=utf-8' }).end(`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · trueup</title>
<link rel="stylesheet" href="style.css">
</head>
<body><main>
<h1>${title}</h1>
<p>${escapeUTF8(redact(text))}</p>
<a href="${escapeUTF8(signIn)}">Sign in to trueup</a>
</main></body>
</html>
`);
}
