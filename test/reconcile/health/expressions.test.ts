import { expect, it } from 'vitest';
import { checkFor, expressionAssessor } from '../../../src/reconcile/health/expressions.js';
import { load } from '../../config/support.js';
import { all, going, widget } from './objects.js';

const assess = expressionAssessor();
const ready = (status) => `status.conditions.filter(e, e.type == 'Ready').all(e, e.status == '${status}')`;
const BY_READY = {
  inProgress: "status.conditions.exists(e, e.type == 'Issuing')",
  failed: ready('False'),
  current: ready('True'),
};

it.each([
  ['healthy', 'current is true', BY_READY, widget(all({ Ready: 'True' }))],
  ['failed', 'failed is true', BY_READY, widget(all({ Ready: 'False' }))],
  ['failed', 'both failed and current are true', BY_READY, widget(all({}))],
  ['progressing', 'both inProgress and failed are true', BY_READY, widget(all({ Ready: 'False', Issuing: 'True' }))],
  ['progressing', 'none is true', BY_READY, widget(all({ Ready: 'Unknown' }))],
  ['progressing', 'there is no status yet', BY_READY, widget(undefined)],
  ['progressing', 'observedGeneration differs', { current: 'true' }, widget({ observedGeneration: 3 })],
  ['healthy', 'observedGeneration is a string', { current: 'true' }, widget({ observedGeneration: '1' })],
  ['progressing', 'it is being deleted', { current: 'true' }, widget({}, {}, going)],
  ['progressing', 'the result is no boolean', { current: 'status.phase' }, widget({ phase: 'Up' })],
  ['healthy', 'counts are integers', { current: 'status.up + 1 >= spec.size / 2' }, widget({ up: 1 }, { size: 5 })],
  ['healthy', 'a double meets an integer', { current: 'status.share < 1' }, widget({ share: 0.5 })],
  ['healthy', 'has() guards a field', { current: '!has(status.error) && has(status.up)' }, widget({ up: 1 })],
  ['healthy', 'an optional field is absent', { current: "status.?error.orValue('') == ''" }, widget({})],
])('is %s when %s', async (health, _, check, resource) => {
  expect((await assess(check, resource)).health).toBe(health);
});

it('says what an expression could not find', async () => {
  expect((await assess({ current: 'status.phsae == "Up"' }, widget({ phase: 'Up' }))).reason).toMatch(
    /No such key: phsae/,
  );
});

it("takes a kind's check before its group's, at any version", () => {
  const checks = [
    { apiVersion: 'example.com/v1' },
    { apiVersion: 'example.com/v2', kind: 'Widget' },
    { apiVersion: 'v1', kind: 'Secret' },
  ];
  const found = (group, kind) => checks.indexOf(checkFor({ group, kind }, checks));
  expect([
    found('example.com', 'Widget'),
    found('example.com', 'Other'),
    found('', 'Secret'),
    found('', 'Pod'),
  ]).toEqual([1, 0, 2, -1]);
});

it('refuses a config with a broken expression, an unknown function, or two checks for one kind', async () => {
  const check = (current) => `[[apps.shop.health_checks]]\napi_version = "example.com/v1"\ncurrent = "${current}"\n`;
  const config = (checks) => load(`[sources.main]\nurl = "repo"\n[apps.shop]\npath = "shop"\n${checks}`);
  await expect(config(check('status.up =='))).rejects.toThrow('health_checks[0].current is not valid CEL');
  await expect(config(check('isUp(status)'))).rejects.toThrow(/not valid CEL.*isUp/);
  await expect(config(check('true') + check('false'))).rejects.toThrow('has two checks for one kind');
});
