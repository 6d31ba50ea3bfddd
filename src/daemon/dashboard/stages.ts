import { type AppDefinition, type AppRef, appKey } from '../../model/app.js';
import { groupBy, remember } from '../../model/memo.js';
import type { Viewer } from '../http/viewer.js';
import type { AppStore } from '../store.js';
import { pageOf, type Ranked, ranked, someOf, worstFirst, worstOf } from './row.js';
import type { Stage, Stages } from './wire.js';

const PIPELINES_A_PAGE = 20;
const ROWS_A_STAGE = 6;

interface Place {
  app: AppDefinition;
  pipeline: string;
  stage: number;
}

const isEarlierStage = ({ needs }: AppDefinition['after'][number]): boolean =>
  needs === 'stage' || needs === 'promotion';

/** Where each app of a staged rollout, or of a chain of promotions, stands in it. */
function placesOf(store: AppStore): Place[] {
  const places = new Map<string, Place>();
  function place(app: AppDefinition, fallback: string, seen: string[] = []): Place {
    return remember(places, appKey(app), () => {
      const first = app.after.find(isEarlierStage);
      const before = first && !seen.includes(appKey(first)) ? store.definition(first) : undefined;
      if (!before) return { app, pipeline: fallback, stage: 0 };
      const name = before.name === app.name ? app.name : (app.origin.set ?? before.name);
      const { pipeline, stage } = place(before, name, [...seen, appKey(app)]);
      return { app, pipeline, stage: stage + 1 };
    });
  }
  for (const app of store.definitions()) if (app.after.some(isEarlierStage)) place(app, app.name);
  // Only the second stage tells who else is in the first. Its apps mostly name the same ones.
  const seconds = [...places.values()].filter(({ stage }) => stage === 1);
  const listKey = ({ app, pipeline }: Place): string => `${pipeline}\n${app.after.length}\n${app.after.at(-1)?.name}`;
  for (const [second] of groupBy(seconds, listKey).values()) {
    for (const ref of second?.app.after.filter(isEarlierStage) ?? []) {
      const app = store.definition(ref);
      if (app && second) place(app, second.pipeline);
    }
  }
  return [...places.values()];
}

/** It follows the definitions in git, so an app of another shard shows as unknown and is not just left out. */
export function stagesOf(store: AppStore, viewer: Viewer, query: URLSearchParams): Stages {
  const word = query.get('q')?.trim().toLowerCase() ?? '';
  const rankedOf = (places: Place[]): Ranked[] =>
    places.flatMap(({ app }) => store.get(app) ?? []).map((record) => ranked(record, store));
  const stageOf = (places: Place[]): Stage => ({
    rows: someOf(rankedOf(places), store, viewer, ROWS_A_STAGE).rows,
    total: places.length,
    unknown: places
      .flatMap(({ app: { name, cluster } }): AppRef[] => (store.get({ name, cluster }) ? [] : [{ name, cluster }]))
      .slice(0, ROWS_A_STAGE),
    soakMs: places[0]?.app.policy.soakMs ?? places[0]?.app.subscription?.soakMs,
    approval: places.some(({ app }) => app.policy.approval),
  });

  const visible = placesOf(store).filter(({ app }) => viewer.canSee(app));
  const pipelines = [...groupBy(visible, ({ pipeline }) => pipeline)]
    .map(([name, places]) => {
      // The name may be that of an app which the viewer does not see.
      const isKnown = places.some(({ app }) => app.name === name || app.origin.set === name);
      return { name: isKnown ? name : (places[0]?.app.name ?? ''), places };
    })
    .filter(({ name }) => name.toLowerCase().includes(word));
  const { start, ...paging } = pageOf(query, pipelines.length, PIPELINES_A_PAGE);
  const sorted = worstFirst(pipelines, ({ name, places }) => [worstOf(rankedOf(places)), name]);
  return {
    ...paging,
    pipelines: sorted.slice(start, start + PIPELINES_A_PAGE).map(({ name, places }) => {
      const inOrder = places.toSorted((a, b) => a.stage - b.stage);
      return { name, stages: [...groupBy(inOrder, ({ stage }) => `${stage}`).values()].map(stageOf) };
    }),
  };
}
