// Text from git goes into Markdown only through these. They expect text that is already redacted and printable.

/**
 * One line as a code span, where neither markup, nor links, nor @mentions, nor emoji codes are read.
 * In a table, pass the result through `cell`.
 */
export function code(line: string): string {
  if (!line.trim()) return '';
  const ticks = '`'.repeat(longestRun(line) + 1);
  const pad = /^[` ]|[` ]$/.test(line) ? ' ' : '';
  return `${ticks}${pad}${line}${pad}${ticks}`;
}

/** Renderers disagree about a backslash before an escaped pipe, so none is left there. */
export function cell(markdown: string): string {
  return markdown.replaceAll('\\|', '\\\u200b|').replaceAll('|', '\\|');
}

/** One line inside raw HTML, such as a `<summary>`. */
export function htmlCode(line: string): string {
  return `<code>${line.replace(/[&<>"`]/g, (char) => `&#${char.charCodeAt(0)};`)}</code>`;
}

export function fenced(text: string, language = 'text'): string {
  const fence = '`'.repeat(Math.max(3, longestRun(text) + 1));
  return `${fence}${language}\n${text}\n${fence}`;
}

function longestRun(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
}
