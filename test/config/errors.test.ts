import { expect, test } from 'vitest';
import { refusalOf, SOURCE } from './support.js';

const APP = `${SOURCE}[apps.shop]\n`;
const TWO = `${SOURCE}[clusters.a]\n[clusters.b]\n[apps.shop]\n`;
const FREEZE = `${APP}[[daemon.freezes]]\nuntil = "2030-01-01T00:00:00Z"\n`;

test.each([
  [`${APP}prnue = true`, '4: apps.shop.prnue is not a known key (did you mean "prune"?)'],
  [`${APP}dependsOn = []`, '4: apps.shop.dependsOn is not a known key (did you mean "depends_on"?)'],
  [`${SOURCE}[app.shop]`, '3: app is not a known key (did you mean "apps"?)'],
  [`${APP}instance = "a"`, '4: apps.shop.instance is not a known key (it belongs above the first [table])'],
  ['\n[sources.main]', '2: sources.main.url is missing'],
  [`${APP}prune = "false"`, '4: apps.shop.prune must be true or false, without quotes'],
  [`${APP}ref = 1.10`, '4: apps.shop.ref must be a string in quotes'],
  [`${APP}ref = 2024-01-01`, '4: apps.shop.ref must be a string in quotes'],
  [`${APP}ref = "--upload-pack"`, '4: apps.shop.ref must be a branch, tag or commit'],
  [`${APP}helm.set.since = 2024-01-01`, '4: apps.shop.helm.set must hold no date'],
  [`${APP}helm = 2024-01-01`, '4: apps.shop.helm must be a table'],
  [`${APP}exclude = "old"`, '4: apps.shop.exclude must be a list in [brackets]'],
  [`${SOURCE}[[apps]]\npath = "a"`, '3: apps must be a table'],
  [`${APP}max_deletes = -1`, '4: apps.shop.max_deletes must be from 0 to'],
  [`${APP}max_deletes = 1.5`, '4: apps.shop.max_deletes must be a whole number'],
  [`${APP}on_error = "go"`, '4: apps.shop.on_error must be "stop" or "continue"'],
  [`${APP}timeout = 300`, '4: apps.shop.timeout must be a length of time such as "90s"'],
  [`${APP}timeout = "30d"`, '4: apps.shop.timeout is over a week'],
  [`${APP}schedule = "61 * * * *"`, '4: apps.shop.schedule must be a cron schedule'],
  [`${APP}path = "a/../../b"`, '4: apps.shop.path must lie inside the repository'],
  [`${APP}path = "/etc"`, '4: apps.shop.path must lie inside the repository'],
  [`${APP}path = 'apps\\shop'`, '4: apps.shop.path must be written with "/"'],
  [`${APP}namespace = "Shop"`, '4: apps.shop.namespace must be a namespace'],
  [`${APP}service_account = "deployer"`, '4: apps.shop.service_account must be "namespace/name"'],
  [`${APP}take_over = ["argo"]`, '4: apps.shop.take_over[0] must be flux, argocd,'],
  [`${APP}ignore = [{}]`, '4: apps.shop.ignore[0] would ignore everything'],
  [`${APP}ignore = [{ pointers = [] }]`, '4: apps.shop.ignore[0].pointers must not be empty'],
  [`${APP}ignore = [{ pointers = ["spec.replicas"] }]`, '4: apps.shop.ignore[0].pointers[0] must be a JSON pointer'],
  ['[daemon]\ntimezone = "Mars"', '2: daemon.timezone must be a time zone'],
  ['[clusters.a]\nnode_port_range = "9-1"', '2: clusters.a.node_port_range must run upwards'],
  ['[clusters.a.vars]\ncluster = "b"', '2: clusters.a.vars.cluster must be named with'],
  ['instance = "a b"', '1: instance must be up to 63'],
  [`${SOURCE}[apps."../x"]`, '3: apps."../x" must be named with'],
  [`${SOURCE}[apps.__proto__]`, '3: apps.__proto__ must be named with'],
  ['[apps.shop]', '1: apps.shop has no source: add [sources.main]'],
  [`${SOURCE}[sources.b]\nurl = "b"\n[app_interface]`, '5: app_interface has no source: set source to one of main, b'],
  [`${APP}source = "mian"`, '4: apps.shop.source names "mian", which is not under [sources] (did you mean "main"?)'],
  [TWO, '5: apps.shop has no cluster: set cluster to one of a, b'],
  [`${TWO}cluster = "production"`, '6: apps.shop.cluster names "production", which is not under [clusters]'],
  [`${TWO}cluster = "a"\nstages = [["b"]]`, '7: apps.shop.stages cannot be given with cluster'],
  [`${TWO}stages = [["a"], ["a"]]`, '6: apps.shop.stages names "a" twice'],
  [`${TWO}clusters = []`, '6: apps.shop.clusters must name a cluster'],
  [`${APP}depends_on = ["database"]`, '4: apps.shop.depends_on names "database", which is not an app'],
  [`${APP}depends_on = ["db"]\n[apps.db]\ndepends_on = ["shop"]`, '4: apps.shop.depends_on makes a cycle: shop -> db'],
  [`${APP}previous_names = ["db"]\n[apps.db]`, '4: apps.shop.previous_names holds "db", which is the name of an app'],
  [`${FREEZE}apps = ["shpo", "x*"]`, '6: daemon.freezes[0].apps names "shpo", which is not under [apps] (did you'],
  [`${FREEZE}clusters = ["prod"]`, '6: daemon.freezes[0].clusters names "prod", which is not under [clusters]'],
])('%j is refused', async (text, expected) => {
  const lines = await refusalOf(text);
  expect(lines.map((line) => line.slice(0, expected.length))).toEqual([expected]);
});

test.each([
  ['path = apps/shop', 'a string needs quotes'],
  ['path: apps/shop', 'TOML has key = "value"'],
  ['path = \u201capps\u201d', 'curly quotes'],
  ['path\u00a0= "apps"', 'no-break'],
  ['sops_key_file = "C:\\keys"', 'single quotes'],
  ['```', 'Markdown'],
  ['<<<<<<< HEAD', 'merge conflict'],
  ['[apps.shop]', 'redefine'],
])('the syntax error in %j is named', async (line, cause) => {
  expect(await refusalOf(`${APP}${line}\n`)).toEqual([expect.stringMatching(`^4: not valid TOML: .*${cause}`)]);
});

test('every error is listed at once, each at its own line', async () => {
  const lines = await refusalOf(`${SOURCE}ref = """
[apps.decoy] # not a header
"""
[apps.shop]
exclude = [
  "]", # nor is this one: [
]
cluster = "prod"
[[apps.shop.ignore]]
kind = "Service"
[[apps.shop.ignore]]
kind = "Service"
pointer = "/spec"
[apps.'db']
helm.value = []`);
  expect(lines.map((line) => line.split(' ', 2).join(' '))).toEqual([
    '3: sources.main.ref',
    '10: apps.shop.cluster',
    '15: apps.shop.ignore[1].pointer',
    '17: apps.db.helm.value',
  ]);
});

test('an empty file is refused, since it may be half saved', async () => {
  expect(await refusalOf('\n')).toEqual([' the config file is empty']);
});

test('a file that is not UTF-8 is refused at its first bad line', async () => {
  expect(await refusalOf(Buffer.from(`${SOURCE}# café`, 'latin1'))).toEqual([expect.stringMatching(/^3: .*Latin-1/)]);
});

test.each([
  '[secrets.db]\npassword = hunter2hunter2',
  '[secrets.db]\npassword = "hunter2hunter2',
  '[secrets.db]\npassword = "hunter2hunter2"\nbroken',
  '[secrets.db]\npassword = ["hunter2hunter2"]',
  '[sources.main]\nurl = "x"\ntoken = "hunter2hunter2"',
  '[[daemon.notifications]]\nurl = "https://me:hunter2hunter2@example.com"',
])('the error for %j does not show the secret', async (text) => {
  expect((await refusalOf(text)).join()).not.toContain('hunter2');
});
