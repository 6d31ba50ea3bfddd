/** An image reference in the parts that charts and kustomize set one by one. A part that it lacks is empty. */
export interface Image {
  /** With the registry. */
  name: string;
  registry: string;
  /** Without the registry. */
  repository: string;
  /** The last step of the name. */
  basename: string;
  tag: string;
  digest: string;
}

export function parseImage(text: string): Image {
  const [reference = '', digest = ''] = text.split('@');
  const [name = '', tag = ''] = reference.split(/:(?![^/]*\/)/);
  // As for Docker, the first step is a host only if it could not be part of a name.
  const [, registry = '', repository = name] = /^(localhost|[^/]*[.:][^/]*)\/(.*)$/.exec(name) ?? [];
  return { name, registry, repository, basename: name.slice(name.lastIndexOf('/') + 1), tag, digest };
}

export function formatImage({ name = '', tag, digest }: Partial<Image>): string {
  return `${name}${tag ? `:${tag}` : ''}${digest ? `@${digest}` : ''}`;
}

/** Each piece of an image that one value may hold. Two images give the same pieces in the same order. */
export function piecesOf(text: string): string[] {
  const image = parseImage(text);
  const { name, registry, repository, basename, tag, digest } = image;
  const names = [name, repository, basename];
  return [
    tag,
    tag.replace(/^v/, ''),
    digest,
    digest.replace(/^\w+:/, ''),
    formatImage({ name: tag, digest }),
    ...names.map((each) => formatImage({ ...image, name: each })),
    ...names.map((each) => formatImage({ name: each, tag })),
    ...names,
    registry,
    name.slice(0, Math.max(0, name.lastIndexOf('/'))),
  ];
}
