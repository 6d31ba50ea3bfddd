// Addresses are relative, so the page also works behind a proxy that serves it under a path.
export const PAGE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>trueup</title>
<link rel="icon" href="dashboard/icon.svg">
<link rel="stylesheet" href="dashboard/page.css">
<script type="module" src="dashboard/page.js"></script>
</head>
<body><noscript>This page needs JavaScript. The same data is at api/v1/apps.</noscript></body>
</html>
`;

/** A spirit level. */
export const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">
<rect width="32" height="32" rx="8" fill="#0f766e"/>
<rect x="4" y="10" width="24" height="12" rx="6" fill="none" stroke="#fff" stroke-width="2"/>
<path d="M11 10v12M21 10v12" stroke="#fff" stroke-width="1.5"/>
<circle cx="16" cy="16" r="3" fill="#fff"/>
</svg>
`;

export const SECURITY_HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // With no policy allowed, the browser refuses to parse any string as markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; '),
  'referrer-policy': 'no-referrer',
  'cross-origin-resource-policy': 'same-origin',
};
