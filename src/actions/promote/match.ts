// Which of one app's images each container of another is to get. The two may name and write their objects differently.
import type { App } from '../../model/app.js';
import { stringAt } from '../../model/json.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { masked } from '../../reconcile/index.js';
import { objectsOf } from '../repository/objects.js';
import { describeWant, type Want } from '../search/wants.js';
import { formatImage, type Image, parseImage } from '../workload/image.js';
import { containersIn } from '../workload/pod-template.js';

/** A container, and the image that it has. */
export interface Running extends Want {
  to: string;
  image: Image;
  /** The workload's name without that of its app, namespace or cluster, which a prefix or a release name adds. */
  role: string;
}

/** An image that comes from a secret is left out, since it would go into git in plain text. */
export function imagesIn(app: App): Running[] {
  return objectsOf(app).flatMap((object) => {
    const added = new Set([app.name, app.cluster, object.namespace].flatMap((name) => name.split('-')));
    const role = object.name
      .split('-')
      .filter((word) => !added.has(word))
      .join('-');
    const shown = masked(object.resource, object.secretAt);
    return containersIn(object.resource).flatMap((container) => {
      const to = stringAt(object.resource, ...container.path, 'image');
      const isPlain = to && to === stringAt(shown, ...container.path, 'image');
      return isPlain ? [{ object, container, to, image: parseImage(to), role }] : [];
    });
  });
}

function distinct(containers: Running[]): string[] {
  return [...new Set(containers.map(({ to }) => to))];
}

const sameContainer = (a: Running, b: Running): boolean => a.container.name === b.container.name;

const sameWorkload = (a: Running, b: Running): boolean =>
  a.object.kind === b.object.kind && (a.object.name === b.object.name || a.role === b.role);

/** The containers of the release that stand for this one, by the strongest likeness that any has. */
function counterparts(target: Running, release: Running[], own: Running[]): Running[] {
  const sameName = (other: Running): boolean => other.image.name === target.image.name;
  // Where the app runs two versions of an image, such as a stable and a canary one, the image alone does not say which is which.
  const isOnlyVersion = distinct(own.filter(sameName)).length === 1;
  const likenesses: ((other: Running) => boolean)[] = [
    (other) =>
      other.object.kind === target.object.kind &&
      other.object.name === target.object.name &&
      sameContainer(other, target),
    (other) => sameName(other) && sameWorkload(other, target) && sameContainer(other, target),
    (other) => sameName(other) && sameWorkload(other, target) && isOnlyVersion,
    (other) => sameName(other) && sameContainer(other, target) && isOnlyVersion,
    (other) => sameName(other) && isOnlyVersion,
    (other) => sameWorkload(other, target) && sameContainer(other, target) && other.role !== '',
    (other) => other.image.basename === target.image.basename && sameContainer(other, target) && isOnlyVersion,
  ];
  return likenesses.map((isAlike) => release.filter(isAlike)).find((found) => found.length > 0) ?? [];
}

export function matchImages(
  release: Running[],
  app: App,
  from: string,
  keepsRepository = false,
): { wants: Want[]; warnings: Problem[] } {
  const own = imagesIn(app);
  const wants: Want[] = [];
  const warnings: Problem[] = [];
  for (const target of own) {
    const { object, container } = target;
    const [image, ...others] = distinct(counterparts(target, release, own));
    if (others.length > 0) {
      const choices = [image, ...others].join(' or ');
      const message = `${describeWant(target)} could become ${choices}, which all run in ${from}: use set-image, or name the workloads alike`;
      throw new TrueupError('ambiguous-value', message, object.source);
    }
    if (image === undefined) {
      warnings.push({ code: 'not-promoted', message: `${describeWant(target)} has no counterpart in ${from}` });
      // It may follow a value that it shares with the others, unless it is a second version of one of their images.
      if (release.some((other) => other.image.name === target.image.name))
        wants.push({ object, container, to: target.to, isKept: true });
      continue;
    }
    const { name } = parseImage(image);
    if (name !== target.image.name && !keepsRepository) {
      const message = `${describeWant(target)} moves from ${target.image.name} to ${name}; --keep-repository would take only the tag and digest`;
      warnings.push({ code: 'other-repository', message });
    }
    wants.push({
      object,
      container,
      to: keepsRepository ? formatImage({ ...parseImage(image), name: target.image.name }) : image,
    });
  }
  return { wants, warnings };
}
