import { decodeHTML } from 'entities';
import { allowSize } from './budget.js';
import { type Builtin, builtin } from './builtin.js';
import { fail } from './error.js';
import { textOf } from './print.js';
import type { Expression } from './syntax.js';
import { asDict, asInteger, asString, itemsOf, truthy, Undefined, type Value } from './values.js';

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&#34;', "'": '&#39;' };

export function escaped(value: Value): string {
  return textOf(value).replace(/[&<>"']/g, (char) => ENTITIES[char] ?? char);
}

const MAKE_MARKUP = ['e', 'escape', 'forceescape', 'safe', 'tojson'];
const KEEP_MARKUP = ['capitalize', 'center', 'indent', 'lower', 'string', 'trim', 'upper'];

/** Whether Jinja2 would hold it as Markup: text that `escape` leaves alone, and that escapes what `+` joins to it. */
export function isMarkup(node: Expression): boolean {
  if (node.is === 'arithmetic') return node.operator === '+' && (isMarkup(node.left) || isMarkup(node.right));
  return (
    node.is === 'filter' && (MAKE_MARKUP.includes(node.name) || (KEEP_MARKUP.includes(node.name) && isMarkup(node.of)))
  );
}

function without(text: string, open: string, close: string): string {
  let [kept, from] = ['', 0];
  for (;;) {
    const start = text.indexOf(open, from);
    const end = start < 0 ? -1 : text.indexOf(close, start);
    if (end < 0) return kept + text.slice(from);
    kept += text.slice(from, start);
    from = end + close.length;
  }
}

function striptags(value: Value): string {
  const bare = without(without(textOf(value), '<!--', '-->'), '<', '>');
  return decodeHTML(bare.trim().split(/\s+/).join(' '));
}

function xmlattr(dict: Value, autospace: Value = true): string {
  const given = [...asDict(dict)].filter(([, value]) => value !== null && !(value instanceof Undefined));
  const attributes = given.map(([key, value]) =>
    /[\s/>=]/.test(asString(key))
      ? fail(`"${key}" is no name for an attribute`)
      : `${escaped(key)}="${escaped(value)}"`,
  );
  return (truthy(autospace) && given.length > 0 ? ' ' : '') + attributes.join(' ');
}

const LONGEST_LINK = 2000;
const LABEL = String.raw`[\p{L}\p{N}_%-]`;
const HOSTS = [
  String.raw`(https?://|www\.)(${LABEL}+\.)*([a-z]{2,63}|xn--[\w%]{2,59})`,
  String.raw`(${LABEL}{2,63}\.)+(com|net|int|edu|gov|org|info|mil)`,
  String.raw`https?://(\d{1,3}(\.\d{1,3}){3}|\[([\da-f]{0,4}:){2}([\da-f]{0,4}:?){1,6}\])`,
];
const WEB_ADDRESS = new RegExp(String.raw`^(${HOSTS.join('|')})(:\d{1,5})?([/?#]\S*)?$`, 'iu');
const MAIL_ADDRESS = /^\S+@[\p{L}\p{N}_][\p{L}\p{N}_.-]*\.[\p{L}\p{N}_]+$/u;
const BRACKETS = [
  ['(', ')'],
  ['&lt;', '&gt;'],
] as const;

/** An escaped word as the punctuation before it, the word itself, and the punctuation after it. */
function unwrapped(word: string): [string, string, string] {
  let [, head = '', middle = '', tail = ''] = /^((?:\(|&lt;)*)(.*?)((?:[).,]|&gt;)*)$/s.exec(word) ?? [];
  for (const [open, close] of BRACKETS) {
    const opened = middle.split(open).length - 1;
    if (opened < middle.split(close).length) continue;
    // A bracket that the word opens is closed inside it.
    for (let i = 0; i < opened && tail.includes(close); i++) {
      const end = tail.indexOf(close) + close.length;
      [middle, tail] = [middle + tail.slice(0, end), tail.slice(end)];
    }
  }
  return [head, middle, tail];
}

function urlize(
  value: Value,
  limit: Value = null,
  nofollow: Value = false,
  target: Value = null,
  rel: Value = null,
  schemes: Value = null,
): string {
  const relations = [...textOf(rel ?? '').split(/\s+/), 'noopener', truthy(nofollow) ? 'nofollow' : ''];
  const relation = [...new Set(relations)].filter(Boolean).sort().join(' ');
  const attributes = ` rel="${escaped(relation)}"${truthy(target) ? ` target="${escaped(target)}"` : ''}`;
  const shown = (url: string): string =>
    limit !== null && [...url].length > asInteger(limit) ? `${[...url].slice(0, asInteger(limit)).join('')}...` : url;

  function link(word: string): string {
    if (WEB_ADDRESS.test(word))
      return `<a href="${/^https?:\/\//.test(word) ? '' : 'https://'}${word}"${attributes}>${shown(word)}</a>`;
    const mail = word.replace(/^mailto:/, '');
    if (MAIL_ADDRESS.test(mail) && (mail !== word || !/^www\.|^@|:/.test(word)))
      return `<a href="mailto:${mail}">${mail}</a>`;
    const hasScheme = itemsOf(schemes ?? []).some((scheme) => word !== scheme && word.startsWith(asString(scheme)));
    return hasScheme ? `<a href="${word}"${attributes}>${word}</a>` : word;
  }

  const text = escaped(value);
  allowSize((text.length / 4) * attributes.length);
  return text.replace(/\S+/g, (word) => {
    if (word.length > LONGEST_LINK) fail(`urlize takes words of at most ${LONGEST_LINK} characters`);
    const [head, middle, tail] = unwrapped(word);
    return head + link(middle) + tail;
  });
}

export const HTML_FILTERS: Record<string, Builtin> = {
  escape: builtin('', escaped),
  e: builtin('', escaped),
  forceescape: builtin('', escaped),
  safe: builtin('', textOf),
  striptags: builtin('', striptags),
  xmlattr: builtin('autospace?', xmlattr),
  urlize: builtin('trim_url_limit? nofollow? target? rel? extra_schemes?', urlize),
};
