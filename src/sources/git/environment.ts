export type Environment = Record<string, string>;
export type GitConfig = [key: string, value: string][];

/** Passed on from the user. Other GIT_ variables could point at another repository, or turn on traces that print secrets. */
const INHERITED =
  /^GIT_(ASKPASS|SSH.*|SSL_.*|PROXY_.*|HTTP_.*|AUTHOR_.*|COMMITTER_.*|EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+))$/;
const DROPPED = /^(GIT_.*|EDITOR|VISUAL|PAGER|PREFIX)$/i;

const FIXED: Environment = {
  // Never prompt. ssh gets `false` as its askpass program, so its prompts fail.
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS: 'false',
  SSH_ASKPASS_REQUIRE: 'force',
  GIT_NO_REPLACE_OBJECTS: '1',
  GIT_LITERAL_PATHSPECS: '1',
  GIT_OPTIONAL_LOCKS: '0',
  LC_ALL: 'C',
};

/** Config is passed in the environment, because other users can read a process's arguments. */
export function environmentFor(extra: Environment, config: GitConfig): Environment {
  const env: Environment = {};
  for (const [name, value] of Object.entries(process.env)) {
    if (value !== undefined && (INHERITED.test(name) || !DROPPED.test(name))) env[name] = value;
  }
  let count = Number(env.GIT_CONFIG_COUNT) || 0;
  for (const [key, value] of config) {
    env[`GIT_CONFIG_KEY_${count}`] = key;
    env[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  return { ...env, ...FIXED, ...extra, GIT_CONFIG_COUNT: String(count) };
}
