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

function flagTable(command) {
  const rows = [
    ...command.registeredArguments.map((argument) => [argument.name(), help.argumentDescription(argument)]),
    ...flagsOf(command).map((option) => [option.flags, help.optionDescription(option)]),
  ].map(
    ([term, meaning]) =>
      `| ${[`\`${term}\``, meaning.replaceAll('<', '&lt;')].map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`,
  );
  return rows.length ? [['| argument or flag | meaning |', '|---|---|', ...rows].join('\n')] : [];
}

function section({ name }, index, group) {
  const { command, spec } = loaded.get(name);
  const table = flagTable(command);
  const twin = group
    .slice(0, index)
    .find((each) => table.length && flagTable(loaded.get(each.name).command)[0] === table[0]);
  return [
    `### ${name}`,
    `\`${`trueup ${name} ${command.usage()}`.replace(' [options]', '')}\`: ${command.description().replace(/\.$/, '')}.`,
    ...(twin ? [`Its arguments and flags are those of [${twin.name}](#${twin.name}).`] : table),
    `\`\`\`sh\n${spec.examples.join('\n')}\n\`\`\``,
  ];
}

it('docs/commands.md lists every command and flag', async () => {
  const [introduction] = /^.*?-->/s.exec(readFileSync(FILE, 'utf8'));
  const groups = GROUPS.flatMap(({ title, commands }) => [`## ${title}`, ...commands.flatMap(section)]);
  await expect(
    `${[introduction, '## Global flags', ...flagTable(program), ...groups].join('\n\n')}\n`,
  ).toMatchFileSnapshot(FILE);
});
