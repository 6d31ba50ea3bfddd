import { listAt, stringAt } from '../../../model/json.js';
import type { Resource } from '../../../model/resource.js';
import type { Quirk } from './types.js';

// An object with no managedFields does not say who set what. Taking all of it over would undo these controllers' work.

export const issuedToken: Quirk = {
  name: 'an issued token stays',
  kinds: /^Secret$/,
  filledIn: ({ type }) =>
    type === 'kubernetes.io/service-account-token'
      ? [['data'], ['metadata', 'annotations', 'kubernetes.io/service-account.uid']]
      : [],
};

function listsIssued(account: Resource, field: string): boolean {
  return listAt(account, field).some((entry) => /-(token|dockercfg)-/.test(stringAt(entry, 'name') ?? ''));
}

export const issuedSecrets: Quirk = {
  name: "an account's issued secrets stay",
  kinds: /^ServiceAccount$/,
  filledIn: (live) =>
    ['secrets', 'imagePullSecrets'].filter((field) => listsIssued(live, field)).map((field) => [field]),
};

export const scheduledPod: Quirk = {
  name: "a Pod's node and admitted fields stay",
  kinds: /^Pod$/,
  filledIn: () => [['spec']],
};
