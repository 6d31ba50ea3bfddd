import type { VNode } from 'preact';
import { useContext, useLayoutEffect } from 'preact/hooks';
import { printable } from '../../../../log/printable.js';
import { capitalized, count, figure } from '../../../../report/words.js';
import type { AppPage } from '../../wire.js';
import { AppActions } from '../actions/buttons.js';
import { type Address, appHref, endpoint, hrefOf } from '../address.js';
import { ChangeList } from '../changes.js';
import { LiveContext } from '../live.js';
import { Age, Commit, Empty, labelOf, TONES, WhenLoaded } from '../parts.js';
import { useRemote } from '../remote.js';
import { HistoryPanel } from './history.js';
import { InputsPanel } from './inputs.js';
import { AppNotices, Facts } from './summary.js';
import { TreePanel } from './tree.js';

const TABS = ['resources', 'changes', 'drift', 'history', 'inputs'] as const;

function ChangesPanel({ page: { status, lastApplied, led } }: { page: AppPage }): VNode {
  const pending = status.changes.filter((change) => !change.applied);
  if (!pending.length && !lastApplied) {
    if (!led) return <Empty>This replica has not synced the app, so it has no diffs.</Empty>;
    if (status.activity) return <Empty>The diffs show here when the sync has ended.</Empty>;
    const isSynced = status.state === 'synced';
    return (
      <Empty>
        {isSynced ? 'Nothing is pending, and nothing has changed since the daemon started.' : 'No changes are planned.'}
      </Empty>
    );
  }
  return (
    <>
      {pending.length > 0 && (
        <section class="card">
          <h2>
            Pending<small>{count(pending.length, 'change')}</small>
          </h2>
          <ChangeList changes={pending} app={status} />
        </section>
      )}
      {lastApplied && (
        <section class="card">
          <h2>
            Last applied
            <small>
              <Age time={lastApplied.time} /> at <Commit id={lastApplied.revision} />
            </small>
          </h2>
          <ChangeList changes={lastApplied.changes} app={status} />
        </section>
      )}
    </>
  );
}

function DriftPanel({ page: { status, drift, led } }: { page: AppPage }): VNode {
  if (!drift.length)
    return <Empty>{led ? 'No drift since the daemon started.' : 'Only the leader records drift.'}</Empty>;
  return (
    <section class="card">
      <h2>
        Changed on the cluster<small>each diff is the repair</small>
      </h2>
      <ChangeList changes={drift} app={status} />
    </section>
  );
}

function Siblings({ page: { row, siblings }, tab }: { page: AppPage; tab?: string }): VNode | null {
  const more = siblings.total - siblings.rows.length;
  if (siblings.total < 2) return null;
  return (
    <nav class="chips" aria-label="This app on each cluster">
      {siblings.rows
        .toSorted((a, b) => a.cluster.localeCompare(b.cluster, 'en', { numeric: true }))
        .map((other) => (
          <a
            key={other.cluster}
            href={appHref(other, { tab })}
            class={`chip ${TONES[other.standing]}`}
            title={labelOf(other.standing)}
            aria-current={other.cluster === row.cluster ? 'page' : undefined}
          >
            {other.cluster}
          </a>
        ))}
      {more > 0 && <a class="chip plain" href={hrefOf({ q: row.name })}>{`${figure(more)} more`}</a>}
    </nav>
  );
}

function AppView({ page, address }: { page: AppPage; address: Address }): VNode {
  const { row, status, parent, drift } = page;
  const amounts: Record<string, number> = {
    changes: status.changes.filter((change) => !change.applied).length,
    drift: drift.length,
  };
  // What waits to go out is what the reader most likely came for.
  const tab = TABS.find((name) => name === address.tab) ?? (amounts.changes ? 'changes' : 'resources');
  useLayoutEffect(() => {
    document.title = printable(`${row.name} on ${row.cluster} · trueup`);
    document.querySelector('h1')?.focus({ preventScroll: true });
  }, [row.name, row.cluster]);
  return (
    <>
      <div class="tools">
        <div>
          <nav class="crumbs" aria-label="Breadcrumb">
            <a href={hrefOf({ cluster: row.cluster })}>{row.cluster}</a>
            {parent && [
              ' / ',
              <a key="parent" href={appHref(parent)}>
                {parent.name}
              </a>,
            ]}
          </nav>
          <h1 tabIndex={-1}>{row.name}</h1>
        </div>
        <div class="buttons">
          <AppActions app={row} />
        </div>
      </div>
      <Siblings page={page} tab={address.tab} />
      <Facts page={page} />
      <AppNotices page={page} />
      <nav class="tabs" aria-label="About this app">
        {TABS.map((name) => (
          <a key={name} href={appHref(row, { tab: name })} aria-current={name === tab ? 'page' : undefined}>
            {capitalized(name)} {!!amounts[name] && <b>{figure(amounts[name])}</b>}
          </a>
        ))}
      </nav>
      {tab === 'resources' && <TreePanel page={page} address={{ ...address, tab }} />}
      {tab === 'changes' && <ChangesPanel page={page} />}
      {tab === 'drift' && <DriftPanel page={page} />}
      {tab === 'history' && <HistoryPanel app={row} address={address} />}
      {tab === 'inputs' && <InputsPanel revisions={status.revisions} />}
    </>
  );
}

export function AppScreen({ address }: { address: Address }): VNode {
  const { app, cluster } = address;
  const loaded = useRemote<AppPage>(endpoint('app', { app, cluster }), useContext(LiveContext).version);
  if (loaded.status === 404) {
    return (
      <Empty>
        {loaded.error} <a href={hrefOf({})}>Show all apps</a>
      </Empty>
    );
  }
  return (
    <div class="stack">
      <WhenLoaded loaded={loaded}>{(page) => <AppView page={page} address={address} />}</WhenLoaded>
    </div>
  );
}
