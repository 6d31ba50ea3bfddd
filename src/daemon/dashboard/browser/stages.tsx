import type { VNode } from 'preact';
import { appKey } from '../../../model/app.js';
import { duration, figure } from '../../../report/words.js';
import type { Pipeline, Row, Stage, Stages } from '../wire.js';
import { StageActions } from './actions/buttons.js';
import { type Address, appHref, hrefOf } from './address.js';
import { Age, Badge, Empty, HealthMark, Pager, Search, StateBadge, TONES, Version, WhenLoaded } from './parts.js';
import type { Loaded } from './remote.js';

/** What keeps the app from the version that it wants, or from letting the next stage have it. */
function Hold({ app }: { app: Row }): VNode | null {
  if (app.soakUntil && !app.staleSince) {
    return (
      <p>
        <b>Soak</b> ends <Age time={app.soakUntil} ahead />
      </p>
    );
  }
  if (!app.remark || (app.standing === 'synced' && !app.held)) return null;
  return <p title={app.remark}>{app.remark}</p>;
}

function Cell({ app, from, pipeline }: { app: Row; from?: Row; pipeline: string }): VNode {
  return (
    <li class={`cell ${TONES[app.standing]}`}>
      <div class="line">
        <a href={appHref(app)} data-key={appKey(app)} data-step>
          {app.name === pipeline ? app.cluster : `${app.name} on ${app.cluster}`}
        </a>
        <StateBadge app={app} />
      </div>
      <div class="line">
        <Version app={app} />
        <HealthMark health={app.health} />
      </div>
      {app.versions.length > 0 && <code class="muted">{app.versions.join(', ')}</code>}
      <Hold app={app} />
      <StageActions app={app} from={from} />
    </li>
  );
}

function StageColumn({ pipeline, stage, index }: { pipeline: Pipeline; stage: Stage; index: number }): VNode {
  const { rows, unknown, total, soakMs, approval } = stage;
  const gates = [
    index > 0 && 'health',
    index > 0 && soakMs && `${duration(soakMs)} soak`,
    approval && 'approval',
  ].filter(Boolean);
  const more = total - rows.length - unknown.length;
  return (
    <li>
      <h3>
        {`Stage ${index + 1}`}
        {gates.length > 0 && <small>{`after ${gates.join(' + ')}`}</small>}
      </h3>
      <ul>
        {rows.map((app) => (
          <Cell key={appKey(app)} app={app} from={pipeline.stages[index - 1]?.rows[0]} pipeline={pipeline.name} />
        ))}
        {unknown.map((app) => (
          <li key={appKey(app)} class="cell plain">
            <div class="line">
              <b>{app.name === pipeline.name ? app.cluster : `${app.name} on ${app.cluster}`}</b>
              <Badge tone="plain">Unknown</Badge>
            </div>
            <p>{app.why}</p>
          </li>
        ))}
      </ul>
      {more > 0 && <a href={hrefOf({ q: pipeline.name })}>{`and ${figure(more)} more`}</a>}
    </li>
  );
}

export function StagesScreen({ address, loaded }: { address: Address; loaded: Loaded<Stages> }): VNode {
  return (
    <div class="stack">
      <h1 class="unseen" tabIndex={-1}>
        Stages
      </h1>
      <search>
        <Search address={address} label="Filter rollouts" />
      </search>
      <WhenLoaded loaded={loaded}>
        {({ pipelines, page, pages }) => (
          <>
            {pipelines.map((pipeline) => (
              <section key={pipeline.name} class="card" aria-label={pipeline.name}>
                <h2>{pipeline.name}</h2>
                <ol class="stages">
                  {pipeline.stages.map((stage, index) => (
                    <StageColumn key={index} pipeline={pipeline} stage={stage} index={index} />
                  ))}
                </ol>
              </section>
            ))}
            {pipelines.length === 0 && (
              <Empty>
                {address.q ? 'No rollout matches.' : 'No app goes out in stages. Give one "stages" in config.toml.'}
              </Empty>
            )}
            <Pager page={page} pages={pages} address={address} />
          </>
        )}
      </WhenLoaded>
    </div>
  );
}
