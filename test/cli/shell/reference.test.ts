import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { GROUPS } from '../../../src/cli/groups.js';
import { createProgram, loadCommand, parseCommandLine } from '../../../src/cli/program.js';

const FILE = fileURLToPath(new URL('../../../docs/commands.md', import.meta.url));

const program = createProgram(GROUPS, () => {});
const help = program.createHelp();
const names = GROUPS.flatMap(({ commands }) => commands.map(({ name }) => name));
const loaded = new Map(
  await Promise.all(names.map(async (name) => [name, await loadCommand(program, GROUPS, name)] as const)),
);
const flagsOf = (command) =>
  help.visibleOptions(command).filter(({ long }) => command === program || long !== '--help');

it.each(names)('%s describes its arguments and flags, and has examples that parse', async (name) => {
  const { command, spec } = loaded.get(name);
  const globals = flagsOf(program).flatMap(({ long, short }) => [long, short ?? long]);
  expect([...command.registeredArguments, ...flagsOf(command)].filter(({ description }) => !description)).toEqual([]);
  expect(flagsOf(command).filter(({ long, short }) => globals.includes(long) || globals.includes(short))).toEqual([]);
  expect(spec.examples).not.toEqual([]);
  for (const example of spec.examples) {
    const words = example
      .split(/ [|>#&]/)[0]
      .match(/("[^"]*"|'[^']*'|\S)+/g)
      .map((word) => word.replace(/["']/g, ''));
    const { entry } = await parseCommandLine(
      createProgram(GROUPS, () => {}),
      GROUPS,
      words.slice(words.indexOf('trueup') + 1),
    );
    expect(entry.name, example).toBe(name);
  }
});

function rowsOf(command) {
  return [
    ...command.registeredArguments.map((argument) => [argument.name(), help.argumentDescription(argument)]),
    ...flagsOf(command).map((option) => [option.flags, help.optionDescription(option)]),
  ].map(
    ([term, meaning]) =>
      `| ${[`\`${term}\``, meaning.replaceAll('<', '&lt;')].map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`,
  );
}

const table = (rows) => (rows.length ? [['| argument or flag | meaning |', '|---|---|', ...rows].join('\n')] : []);

/** The integrations share most of their flags, so each lists only how it differs from the first. */
function flagsSection(name, earlier) {
  const rows = rowsOf(loaded.get(name).command);
  const rowsBy = (other) => rowsOf(loaded.get(other.name).command);
  const model = earlier.find((other) => rowsBy(other).filter((row) => rows.includes(row)).length >= 10);
  if (!model) return table(rows);
  const termOf = (row) => /`[^ `]+/.exec(row)[0];
  const added = rows.filter((row) => !rowsBy(model).includes(row));
  const lacked = rowsBy(model)
    .map(termOf)
    .filter((term) => !rows.map(termOf).includes(term));
  const except = lacked.length ? ` except ${lacked.map((term) => `${term}\``).join(' and ')}` : '';
  return [
    `It has the flags of [${model.name}](#${model.name})${except}${added.length ? ', and these:' : '.'}`,
    ...table(added),
  ];
}

function section({ name }, index, group) {
  const { command, spec } = loaded.get(name);
  return [
    `### ${name}`,
    `\`${`trueup ${name} ${command.usage()}`.replace(' [options]', '')}\`: ${command.description().replace(/\.$/, '')}.`,
    ...flagsSection(name, group.slice(0, index)),
    `\`\`\`sh\n${spec.examples.join('\n')}\n\`\`\``,
  ];
}

it('docs/commands.md lists every command and flag', async () => {
  const [introduction] = /^.*?-->/s.exec(readFileSync(FILE, 'utf8'));
  const groups = GROUPS.flatMap(({ title, commands }) => [`## ${title}`, ...commands.flatMap(section)]);
  await expect(
    `${[introduction, '## Global flags', ...table(rowsOf(program)), ...groups].join('\n\n')}\n`,
  ).toMatchFileSnapshot(FILE);
});
