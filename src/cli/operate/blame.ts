import { existsSync } from 'node:fs';
import { type BlamedLine, blame } from '../../actions/blame/index.js';
import type { Owner } from '../../actions/blame/owners.js';
import { parseObjectName } from '../../actions/object-name.js';
import { adHocSettings } from '../../config/ad-hoc.js';
import type { Settings } from '../../config/settings.js';
import { FIELD_MANAGER } from '../../model/marks.js';
import { placeOf } from '../../model/problem.js';
import { safeText } from '../../report/safe.js';
import { type Cell, table } from '../../report/table.js';
import { shortCommit } from '../../report/words.js';
import { type Cli, type CommandSpec, EXIT } from '../command.js';
import { withSession } from '../session.js';
import { namespaceFlag } from './flags.js';
import { problemLines } from './problems.js';

function ownerCells(owner: Owner | undefined, origin: BlamedLine['origin']): Cell[] {
  const { manager = '', operation = '', subresource, time = '' } = owner ?? {};
  const { commit = '', author = '', file, line } = (manager === FIELD_MANAGER && origin) || {};
  return [
    { text: manager, style: manager === FIELD_MANAGER ? 'green' : 'yellow' },
    subresource ? `${operation} (${subresource})` : operation,
    { text: time, style: 'dim' },
    shortCommit(commit),
    author,
    { text: file ? placeOf({ source: file, line }) : '', style: 'dim' },
  ];
}

/** Each further owner of a shared field gets a row of its own. */
function rowsOf({ text, owners: [first, ...others], origin }: BlamedLine): Cell[][] {
  const shared: Cell = { text: `${/^[ -]*/.exec(text)?.[0].replaceAll('-', ' ')}# shared`, style: 'dim' };
  return [
    [...ownerCells(first, origin), safeText(text)],
    ...others.map((owner) => [...ownerCells(owner, origin), shared]),
  ];
}

function blameTable(lines: BlamedLine[], colour: boolean): string {
  const inGit = lines.some(({ origin }) => origin);
  const shown = <T>(cells: T[]): T[] => (inGit ? cells : cells.toSpliced(3, 3));
  return table(
    shown(['manager', 'operation', 'time', 'commit', 'author', 'file', 'object']),
    lines.flatMap(rowsOf).map(shown),
    colour,
  );
}

/** An object of no app can be looked at from any folder, on the cluster that kubectl would use. */
async function settingsFor(cli: Cli, app: string | undefined): Promise<Settings> {
  if (app !== undefined || cli.configFile !== 'config.toml' || existsSync(cli.configFile)) return cli.settings();
  return { ...adHocSettings({ name: 'none', repo: '.', prune: false }), apps: [] };
}

export default {
  define(command) {
    namespaceFlag(command)
      .usage('[options] [app] <kind/name>')
      .argument('<app>', 'the app, which gives the cluster and namespace; may be left out')
      .argument('[kind/name]', 'any live object, whether trueup manages it or not');
  },
  examples: ['trueup blame shop deploy/web', 'trueup blame configmap/coredns -n kube-system --cluster prod'],
  async run(cli, command) {
    const app = command.args.at(-2);
    const object = parseObjectName(command.args.at(-1) ?? '', command.opts().namespace);
    return withSession(cli, await settingsFor(cli, app), async (session) => {
      const result = await blame(session, { clusters: cli.clusters, app, object, signal: cli.signal });
      const text = (colour: boolean): string =>
        [blameTable(result.lines, colour), ...problemLines('warning', result.warnings, colour)].join('\n');
      cli.show({ json: result, text });
      return EXIT.done;
    });
  },
} satisfies CommandSpec;
