import type { VNode } from 'preact';
import { count, figure } from '../../../report/words.js';
import { STANDINGS } from '../standings.js';
import { type Counts, GROUPINGS, type Group, type Overview } from '../wire.js';
import { type Address, go, hrefOf } from './address.js';
import { AppTable } from './app-table.js';
import { Empty, labelOf, Pager, Search, TONES, WhenLoaded } from './parts.js';
import type { Loaded } from './remote.js';

function totalOf(counts: Counts): number {
  return Object.values(counts).reduce((sum, amount) => sum + amount, 0);
}

function Chips({ counts, address }: { counts: Counts; address: Address }): VNode {
  const chip = (show: string | undefined, label: string, tone: string, amount: number): VNode => (
    <a
      key={label}
      href={hrefOf({ ...address, show, page: undefined })}
      class={`chip ${tone}`}
      aria-current={show === address.show ? 'true' : undefined}
    >
      <b>{figure(amount)}</b> {label}
    </a>
  );
  const shown = STANDINGS.filter((standing) => counts[standing] || standing === address.show);
  return (
    <nav class="chips" aria-label="States">
      {chip(undefined, 'All', 'plain', totalOf(counts))}
      {shown.map((standing) => chip(standing, labelOf(standing), TONES[standing], counts[standing] ?? 0))}
    </nav>
  );
}

/** An SVG, since the policy allows no inline style. A share is never too thin to see. */
function Bar({ counts }: { counts: Counts }): VNode {
  const present = STANDINGS.filter((standing) => counts[standing]);
  const widths = present.map((standing) => Math.max(4, (100 * (counts[standing] ?? 0)) / totalOf(counts)));
  const startOf = (index: number): number => widths.slice(0, index).reduce((sum, width) => sum + width + 1, 0);
  return (
    <svg class="bar" viewBox={`0 0 ${startOf(widths.length) - 1} 4`} preserveAspectRatio="none" role="img">
      <title>{present.map((standing) => `${counts[standing]} ${labelOf(standing).toLowerCase()}`).join(', ')}</title>
      {present.map((standing, index) => (
        <rect key={standing} class={TONES[standing]} x={startOf(index)} width={widths[index]} height="4" />
      ))}
    </svg>
  );
}

function GroupCard({ group, address, isAlone }: { group: Group; address: Address; isAlone: boolean }): VNode {
  const { name, total, counts, rows } = group;
  const byCluster = !address.by || address.by === 'cluster';
  const whole = hrefOf({ ...address, page: undefined, ...(byCluster ? { cluster: name } : { group: name }) });
  return (
    <section class="card" aria-label={name}>
      <h2>
        {name}
        <small>{count(total, 'app')}</small>
        <Bar counts={counts} />
      </h2>
      <AppTable rows={rows} withCluster={!byCluster} />
      {!isAlone && total > rows.length && <a class="more" href={whole}>{`Show all ${figure(total)}`}</a>}
    </section>
  );
}

export function OverviewScreen({ address, loaded }: { address: Address; loaded: Loaded<Overview> }): VNode {
  const { clusters = [], counts } = loaded.value ?? {};
  const choices = [...new Set([...clusters, ...(address.cluster ? [address.cluster] : [])])];
  const isFiltered = address.q || address.show || address.cluster || address.group;
  return (
    <div class="stack">
      <h1 class="unseen" tabIndex={-1}>
        Apps
      </h1>
      <search>
        <Search address={address} label="Filter apps" />
        {(choices.length > 1 || address.cluster) && (
          <select
            aria-label="Cluster"
            value={address.cluster ?? ''}
            onChange={({ currentTarget }) => go(hrefOf({ ...address, cluster: currentTarget.value, page: undefined }))}
          >
            <option value="">All clusters</option>
            {choices.map((name) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
        )}
      </search>
      <div class="tools">
        {counts ? <Chips counts={counts} address={address} /> : <span />}
        <nav class="switch" aria-label="Group by">
          {GROUPINGS.map((by) => (
            <a
              key={by}
              href={hrefOf({ ...address, by: by === 'cluster' ? undefined : by, group: undefined, page: undefined })}
              aria-current={by === (address.by ?? 'cluster') ? 'true' : undefined}
            >{`By ${by}`}</a>
          ))}
        </nav>
      </div>
      <WhenLoaded loaded={loaded}>
        {({ groups, page, pages, pagesApps }) => (
          <>
            {groups.map((group) => (
              <GroupCard key={group.name} group={group} address={address} isAlone={pagesApps} />
            ))}
            {groups.length === 0 &&
              (isFiltered ? (
                <Empty>
                  No app matches. <a href={hrefOf({})}>Show all apps</a>
                </Empty>
              ) : (
                <Empty>No apps yet. Each appears here after its first pass.</Empty>
              ))}
            <Pager page={page} pages={pages} address={address} />
          </>
        )}
      </WhenLoaded>
    </div>
  );
}
