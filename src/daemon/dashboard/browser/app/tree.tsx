import type { VNode } from 'preact';
import type { Change } from '../../../../model/outcome.js';
import { describe } from '../../../../model/resource.js';
import { count, figure } from '../../../../report/words.js';
import type { Tree, TreeNode } from '../../../inspect/types.js';
import type { AppPage } from '../../wire.js';
import { type Address, appHref, endpoint, hrefOf } from '../address.js';
import { AppTable } from '../app-table.js';
import { useTicks } from '../live.js';
import { Age, Badge, Empty, HealthMark, Notice, WhenLoaded } from '../parts.js';
import { useRemote } from '../remote.js';
import { ObjectPanel } from './object.js';

/** Pods are not watched, so the tree is read again: often while something is wrong. */
const REFRESH_MS = { calm: 30_000, troubled: 5000 };

interface BranchProps {
  node: TreeNode;
  page: AppPage;
  address: Address;
  pending: Map<string, Change>;
}

function Branch({ node, ...shared }: BranchProps): VNode {
  const { page, address, pending } = shared;
  const { kind, namespace, name, uid, source, health, reason, facts = [], createdAt, children, unlisted } = node;
  const change = pending.get(describe(node));
  const isOpen = !!uid && uid === address.object;
  const isIdle = facts[0] === 'scaled to 0' && !source;
  const title = (
    <>
      <span class="kind" title={node.apiVersion}>
        {kind}
      </span>{' '}
      {source && namespace && <span class="muted">{`${namespace}/`}</span>}
      <b>{name}</b>
    </>
  );
  return (
    <li class="branch">
      <div class={isIdle ? 'node idle' : 'node'}>
        <div>
          {uid ? (
            <a
              href={appHref(page.row, { tab: 'resources', object: isOpen ? undefined : uid })}
              aria-expanded={isOpen}
              data-step
            >
              {title}
            </a>
          ) : (
            title
          )}{' '}
          {change && <Badge tone="warn">{change.cause === 'drift' ? 'Drifted' : `To ${change.action}`}</Badge>}
          {facts.length > 0 && <small>{facts.join(' · ')}</small>}
          {reason && <small class={health === 'failed' ? 'error' : 'reason'}>{reason}</small>}
        </div>
        <span class="muted where">{source ? <code>{source}</code> : <Age time={createdAt} />}</span>
        <span>{health && !isIdle && <HealthMark health={health} />}</span>
      </div>
      {isOpen && <ObjectPanel node={node} address={address} page={page} />}
      {children && (
        <ul class="branches">
          {children.map((child) => (
            <Branch key={child.uid} node={child} {...shared} />
          ))}
          {unlisted && <li class="node muted">{`and ${figure(unlisted)} more`}</li>}
        </ul>
      )}
    </li>
  );
}

export function TreePanel({ page, address }: { page: AppPage; address: Address }): VNode {
  const { row, status, children } = page;
  const ticks = useTicks(row.health === 'healthy' ? REFRESH_MS.calm : REFRESH_MS.troubled);
  const version = [ticks, row.lastSync, row.health, row.phase, status.healthReason].join();
  const loaded = useRemote<Tree>(endpoint('resources', { app: row.name, cluster: row.cluster }), version);
  const pending = new Map(status.changes.filter(({ applied }) => !applied).map((change) => [describe(change), change]));
  return (
    <>
      {children.total > 0 && (
        <section class="card" aria-label="Apps that it defines">
          <h2>
            Apps that it defines<small>{count(children.total, 'app')}</small>
          </h2>
          <AppTable rows={children.rows} withCluster />
          {children.total > children.rows.length && (
            <a class="more" href={hrefOf({ by: 'parent', group: row.name })}>{`Show all ${figure(children.total)}`}</a>
          )}
        </section>
      )}
      <WhenLoaded loaded={loaded}>
        {({ nodes, lacks }) => (
          <>
            {lacks.map((lack) => (
              <Notice key={lack} tone="plain" label="Partial view">
                {lack}
              </Notice>
            ))}
            {nodes.length === 0 ? (
              <Empty>This app has nothing on the cluster.</Empty>
            ) : (
              <ul class="card tree">
                {nodes.map((node) => (
                  <Branch key={`${node.apiVersion} ${describe(node)}`} node={node} {...{ page, address, pending }} />
                ))}
              </ul>
            )}
          </>
        )}
      </WhenLoaded>
    </>
  );
}
