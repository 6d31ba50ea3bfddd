import * as z from 'zod/mini';
import { ACTION_NAMES, type ActionName } from '../../config/daemon-sign-in.js';
import { VERSION } from '../../model/version.js';
import { REQUESTS } from './requests.js';
import { RESULTS } from './wire.js';

const SUMMARIES: Record<ActionName, string> = {
  sync: 'Sync an app now',
  approve: 'Approve the plan that waits',
  suspend: 'Stop syncs from changing an app',
  resume: "Lift an app's suspensions and pin",
  rollback: 'Take an app back to an earlier delivery',
  promote: 'Give an app the release that is healthy in another',
};

const string = (description?: string): object => ({ type: 'string', description });
const list = (items: object): object => ({ type: 'array', items });
const ref = (name: string): object => ({ $ref: `#/components/schemas/${name}` });
const object = (required: Record<string, object>, optional: Record<string, object> = {}): object => ({
  type: 'object',
  required: Object.keys(required),
  properties: { ...required, ...optional },
});
const content = (schema: object): object => ({ content: { 'application/json': { schema } } });
const answer = (description: string, schema: object): object => ({ description, ...content(schema) });
const query = (name: string, description: string, schema: object): object => ({
  name,
  in: 'query',
  description,
  schema,
});

const problems = { errors: list(ref('Problem')), warnings: list(ref('Problem')) };
const SCHEMAS = {
  Problem: object(
    { code: string('Stable, for scripts.'), message: string() },
    {
      source: string('`file` or `file:line`.'),
      mentions: {
        description: 'The other apps that the message names or quotes. `*` stands for any.',
        ...list(object({ name: string(), cluster: string() })),
      },
    },
  ),
  Change: object(
    {
      action: string(),
      apiVersion: string(),
      kind: string(),
      name: string(),
      diff: string('Secret values are masked.'),
    },
    { namespace: string(), applied: { type: 'boolean' }, error: ref('Problem') },
  ),
  App: {
    description: 'An app of the JSON report. docs/compatibility.md has its other fields.',
    ...object({
      name: string(),
      cluster: string(),
      revision: string(),
      ok: { type: 'boolean' },
      state: string(),
      health: string(),
      changes: list(ref('Change')),
      ...problems,
    }),
  },
  Apps: object(
    {
      version: { const: 1 },
      dryRun: { type: 'boolean' },
      ok: { type: 'boolean' },
      errors: problems.errors,
      apps: list(ref('App')),
    },
    { lacks: list(ref('Problem')), next: string('Give it as `after` for the next page.') },
  ),
  Session: object(
    {
      actions: list({ enum: ACTION_NAMES }),
      operates: list(object({ apps: list(string()), clusters: list(string()) })),
    },
    { user: object({ name: string(), email: string() }), expiresAt: string() },
  ),
  Report: object(
    {
      result: { enum: RESULTS },
      summary: string(),
      notes: list(string()),
      ...problems,
      files: list(object({ path: string(), change: string(), diff: string('Empty where it could show a secret.') })),
    },
    {
      plan: string('Send it back to do exactly this.'),
      commit: string('The commit that was pushed.'),
      outcome: ref('App'),
    },
  ),
  Failure: object({ error: ref('Problem') }, { current: ref('Report') }),
};

const UNKNOWN_CALLER = { 401: { description: 'There is no valid session or token.' } };
const FAILURES = {
  ...UNKNOWN_CALLER,
  400: answer('The body is wrong.', ref('Failure')),
  403: answer('The action is off, or the caller is no operator. A cross-site request gets plain text.', ref('Failure')),
  404: answer('There is no such app, or the caller may not see it.', ref('Failure')),
  413: answer('The body is too long.', ref('Failure')),
  415: { description: 'The body is not marked as JSON.' },
  422: answer('It cannot be done.', { oneOf: [ref('Failure'), ref('Report')] }),
  429: answer('Too many actions are under way.', ref('Failure')),
  503: answer('The daemon is stopping.', ref('Failure')),
};

function actionPaths(name: ActionName): [string, object][] {
  const { $schema: _, ...body } = z.toJSONSchema(REQUESTS[name], { io: 'input' });
  const properties = { ...body.properties, plan: string('The token that the plan gave for this same body.') };
  const plan = {
    operationId: `${name}Plan`,
    summary: `${SUMMARIES[name]}: the plan. It changes nothing`,
    requestBody: { required: true, ...content(body) },
    responses: { 200: answer('The plan. It has a token if it can be done.', ref('Report')), ...FAILURES },
  };
  const real = {
    operationId: name,
    summary: SUMMARIES[name],
    requestBody: { required: true, ...content({ ...body, properties, required: [...(body.required ?? []), 'plan'] }) },
    responses: {
      200: answer('It is done, or was already.', ref('Report')),
      409: answer('Nothing was done: the plan has moved, it is under way, or the daemon is a dry run.', ref('Failure')),
      502: answer('It was begun, and did not end well.', ref('Report')),
      ...FAILURES,
    },
  };
  return [
    [`/actions/${name}/plan`, { post: plan }],
    [`/actions/${name}`, { post: real }],
  ];
}

export function openApiDocument(): object {
  const get = (operationId: string, summary: string, schema: object, parameters: object[] = []): object => ({
    get: { operationId, summary, parameters, responses: { 200: answer(summary, schema), ...UNKNOWN_CALLER } },
  });
  return {
    openapi: '3.1.0',
    info: { title: 'trueup', version: VERSION },
    // Relative to this document, so it holds behind a proxy too.
    servers: [{ url: '.' }],
    security: [{ bearer: [] }],
    paths: {
      '/apps': get('listApps', 'The apps that the caller may see', ref('Apps'), [
        ...['app', 'cluster', 'state', 'health'].map((name) => query(name, '`*` is a wildcard.', list(string()))),
        query('limit', 'The most apps in one answer.', { type: 'integer', minimum: 1 }),
        query('after', 'The `next` of the answer before.', string()),
      ]),
      '/session': get('getSession', 'Who the caller is, and what they may do', ref('Session')),
      '/openapi.json': get('getDescription', 'This description', { type: 'object' }),
      ...Object.fromEntries(ACTION_NAMES.flatMap(actionPaths)),
    },
    components: {
      schemas: SCHEMAS,
      securitySchemes: {
        bearer: { type: 'http', scheme: 'bearer', description: "The provider's ID token, or the read-only API token." },
      },
    },
  };
}
