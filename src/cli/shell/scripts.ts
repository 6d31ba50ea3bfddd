// Each script hands the words typed so far to `trueup completion SHELL --suggest`, which answers with lines of
// `word<TAB>description`. The words can come from git, so no script expands them. With no answer, files are offered.
export const SCRIPTS = {
  bash: `_trueup() {
  local word
  COMPREPLY=()
  while IFS=$'\\t' read -r word _; do
    printf -v word %q "$word"
    COMPREPLY+=("$word")
  done < <(trueup completion bash --suggest -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null </dev/null)
}
complete -o default -F _trueup trueup`,

  zsh: `#compdef trueup
_trueup() {
  local word description
  local -a candidates
  trueup completion zsh --suggest -- "\${(@Q)words[2,CURRENT]}" 2>/dev/null </dev/null |
    while IFS=$'\\t' read -r word description; do
      candidates+=("\${word//:/\\\\:}\${description:+:$description}")
    done
  if (( $#candidates )); then _describe trueup candidates; else _files; fi
}
if [[ $funcstack[1] == _trueup ]]; then _trueup "$@"; else compdef _trueup trueup; fi`,

  fish: String.raw`function __trueup_suggest
  set -l words (commandline -opc)
  set -e words[1]
  set -l current (commandline -ct)
  set -l candidates (trueup completion fish --suggest -- $words "$current" 2>/dev/null </dev/null)
  if set -q candidates[1]
    printf '%s\n' $candidates
  else
    __fish_complete_path "$current"
  end
end
complete -c trueup -f -a '(__trueup_suggest)'`,
};
