import { at, objectAt } from '../../../model/json.js';
import { withValue } from '../../../model/paths.js';
import type { Quirk } from './types.js';

/** The server fills each of `serviceAccountName` and its old alias from the other, so neither can change or go alone. */
export const serviceAccountAlias: Quirk = {
  name: 'serviceAccountName and its alias move together',
  kinds: /^(ReplicationController|PodTemplate|(Deployment|StatefulSet|DaemonSet|ReplicaSet)\.apps|(Cron)?Job\.batch)$/,
  adjust(body, { live, isOurs, controllerOf }) {
    const path = { CronJob: ['spec', 'jobTemplate', 'spec', 'template', 'spec'], PodTemplate: ['template', 'spec'] }[
      body.kind
    ] ?? ['spec', 'template', 'spec'];
    const pod = objectAt(body, ...path);
    const current = at(live, ...path, 'serviceAccountName');
    const wanted = pod?.serviceAccountName || pod?.serviceAccount || '';
    if (!pod || !current || current === wanted || pod.serviceAccountName) return undefined;
    const fields = ['serviceAccountName', 'serviceAccount'].map((field) => [...path, field]);
    if (!wanted && (!fields.some(isOurs) || fields.some(controllerOf))) return undefined;
    return { body: withValue(body, path, { ...pod, serviceAccountName: wanted, serviceAccount: wanted }) };
  },
};
