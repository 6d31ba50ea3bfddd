import type { ComponentChildren, VNode } from 'preact';
import type { PinnedRevision } from '../../../../model/outcome.js';
import { fetchedLabels } from '../../../../model/pin.js';
import { holdOf, reasonOf } from '../../../../report/summary.js';
import { capitalized } from '../../../../report/words.js';
import type { AppPage } from '../../wire.js';
import { Age, Commit, HealthMark, labelOf, Notice, type Parent, ProblemNotice, StateBadge, TONES } from '../parts.js';

function Fact({ name, note, children }: { name: string; note: ComponentChildren } & Parent): VNode {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
      <dd class="note">{note}</dd>
    </div>
  );
}

function since(verb: string, time: string | undefined): ComponentChildren {
  return time && [`${verb} `, <Age key="age" time={time} />];
}

function Revision({
  name,
  of,
  note,
  absent,
}: {
  name: string;
  of?: PinnedRevision;
  note: ComponentChildren;
  absent: string;
}): VNode {
  return (
    <Fact name={name} note={of && [fetchedLabels(of.pins).map((label) => <div key={label}>{label}</div>), note]}>
      {of ? <Commit id={of.revision} /> : <span class="muted">{absent}</span>}
    </Fact>
  );
}

/** Any pass may render and plan. A notice for that would make the page jump. */
function isLasting({ phase, detail }: NonNullable<AppPage['status']['activity']>): boolean {
  return !!detail || (phase !== 'rendering' && phase !== 'planning');
}

export function Facts({ page: { row, status } }: { page: AppPage }): VNode {
  const { revisions: { wanted, delivered, healthy } = {}, seenAt, staleSince, state } = status;
  // A commit that changes nothing for an app is not delivered.
  const isCurrent = state === 'synced' && wanted?.revision !== delivered?.revision;
  // With an error, the record may not have been read.
  const absent = status.ok ? 'None recorded' : 'Unknown';
  const stateNote =
    status.activity && !staleSince && !isLasting(status.activity)
      ? since(`${status.activity.phase}, began`, status.activity.since)
      : since(staleSince ? `was ${labelOf(state).toLowerCase()}` : 'checked', seenAt.state);
  return (
    <dl class="card facts">
      <Fact name="State" note={stateNote}>
        <StateBadge app={row} />
      </Fact>
      <Fact name="Health" note={staleSince ? since('no answer since', staleSince) : since('checked', seenAt.health)}>
        <HealthMark health={status.health} />
      </Fact>
      <Revision
        name="Wanted"
        of={wanted}
        absent="Unknown"
        note={since('fetched', seenAt.wanted) ?? since('recorded', wanted?.time)}
      />
      <Revision
        name="Delivered"
        of={delivered}
        absent={absent}
        note={[since('delivered', delivered?.time), isCurrent && <div key="same">the same objects as wanted</div>]}
      />
      <Revision name="Last healthy" of={healthy} absent={absent} note={since('became healthy', healthy?.time)} />
    </dl>
  );
}

export function AppNotices({ page: { row, status } }: { page: AppPage }): VNode {
  const { errors, warnings, holds = [], healthReason, soakUntil, staleSince, state } = status;
  const activity = status.activity && isLasting(status.activity) ? status.activity : undefined;
  const isBlocked = state === 'blocked';
  const reason = isBlocked ? status.reason : reasonOf(status);
  const said = [reason, activity?.detail, ...errors.map(({ message }) => message)];
  return (
    <>
      {activity && (
        <Notice tone="busy" label={labelOf(activity.phase)}>
          {activity.detail}
          <small class={activity.detail && 'place'}>
            {activity.done !== undefined && `${activity.done} of ${activity.total} done · `}
            began <Age time={activity.since} />
          </small>
        </Notice>
      )}
      {errors
        .filter(({ message }) => !isBlocked || message !== reason)
        .map((error) => (
          <ProblemNotice key={error.message} tone="bad" problem={error} />
        ))}
      {reason && !(activity && status.health === 'progressing') && reason !== activity?.detail && (
        <Notice tone={TONES[row.standing]} label={labelOf(row.standing)}>
          {reason}
          {soakUntil && (
            <small class="place">
              The soak ends <Age time={soakUntil} ahead />
            </small>
          )}
        </Notice>
      )}
      {healthReason && !staleSince && !activity && !said.some((text) => text?.includes(healthReason)) && (
        <Notice tone={TONES[status.health]} label="Health">
          {healthReason}
        </Notice>
      )}
      {holds.map((hold) => (
        <Notice key={holdOf(hold)} tone="held" label="Held">
          {capitalized(holdOf(hold))}
        </Notice>
      ))}
      {warnings.map((warning) => (
        <ProblemNotice key={warning.message} tone="warn" problem={warning} />
      ))}
    </>
  );
}
