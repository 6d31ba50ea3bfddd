import type { AppDefinition, Dependency } from '../../model/app.js';
import { groupBy } from '../../model/memo.js';
import type { Viewer } from '../http/viewer.js';
import { whyUnrecorded } from '../status.js';
import type { AppStore } from '../store.js';
import { pageOf, type Ranked, ranked, someOf, worstFirst } from './row.js';
import type { Stage, Stages } from './wire.js';

const PIPELINES_A_PAGE = 20;
const ROWS_A_STAGE = 6;

interface Place {
  app: AppDefinition;
  pipeline: string;
  stage: number;
}

const isEarlierStage = ({ needs }: Dependency): boolean => needs === 'stage' || needs === 'promotion';

/** Where each app of a staged rollout, or of a chain of promotions, stands in it. */
function placesOf(store: AppStore): Place[] {
  const places = new Map<AppDefinition, Place>();
  function place(app: AppDefinition, pipeline: string): Place {
    const known = places.get(app);
    if (known) return known;
    // Stored before the walk goes on, so that a circle ends it.
    const own = { app, pipeline, stage: 0 };
    places.set(app, own);
    const first = app.after.find(isEarlierStage);
    const before = first && store.definition(first);
    if (!before) return own;
    const earlier = place(before, before.name === app.name ? app.name : (app.origin.set ?? before.name));
    own.pipeline = earlier.pipeline;
    own.stage = earlier.stage + 1;
    return own;
  }
  for (const app of store.definitions()) {
    const last = app.after.findLast(isEarlierStage);
    if (!last) continue;
    const { pipeline, stage } = place(app, app.name);
    // Only the second stage tells who else is in the first, and all the clusters of a rollout name the same ones.
    const lastApp = stage === 1 && last.needs === 'stage' && store.definition(last);
    if (stage !== 1 || (lastApp && places.has(lastApp))) continue;
    for (const other of app.after.filter(isEarlierStage).flatMap((ref) => store.definition(ref) ?? []))
      place(other, pipeline);
  }
  return [...places.values()];
}

function rankedOf(places: Place[], store: AppStore): Ranked[] {
  const records = places.map(({ app }) => store.get(app));
  return records.filter((record) => record !== undefined).map((record) => ranked(record, store));
}

function stageOf(places: Place[], store: AppStore, viewer: Viewer): Stage {
  return {
    rows: someOf(rankedOf(places, store), store, viewer, ROWS_A_STAGE).rows,
    total: places.length,
    unknown: places
      .filter(({ app }) => !store.get(app))
      .slice(0, ROWS_A_STAGE)
      .map(({ app }) => ({ name: app.name, cluster: app.cluster, why: whyUnrecorded(store, app) })),
    soakMs: places[0]?.app.policy.soakMs ?? places[0]?.app.subscription?.soakMs,
    approval: places.some(({ app }) => app.policy.approval),
  };
}

/** It follows the definitions in git, so an app of another shard shows as unknown and is not just left out. */
export function stagesOf(store: AppStore, viewer: Viewer, query: URLSearchParams): Stages {
  const word = query.get('q')?.trim().toLowerCase() ?? '';
  const visible = placesOf(store).filter(({ app }) => viewer.canSee(app));
  const pipelines = [...groupBy(visible, ({ pipeline }) => pipeline)]
    .map(([name, places]) => {
      // The name may be that of an app which the viewer does not see.
      const isKnown = places.some(({ app }) => app.name === name || app.origin.set === name);
      return { name: isKnown ? name : (places[0]?.app.name ?? ''), places };
    })
    .filter(({ name }) => name.toLowerCase().includes(word));
  const { start, ...paging } = pageOf(query, pipelines.length, PIPELINES_A_PAGE);
  const sorted = worstFirst(pipelines.map(({ name, places }) => ({ name, places, apps: rankedOf(places, store) })));
  return {
    ...paging,
    pipelines: sorted.slice(start, start + PIPELINES_A_PAGE).map(({ name, places }) => {
      const inOrder = places.toSorted((a, b) => a.stage - b.stage);
      const stages = [...groupBy(inOrder, ({ stage }) => `${stage}`).values()];
      return { name, stages: stages.map((each) => stageOf(each, store, viewer)) };
    }),
  };
}
