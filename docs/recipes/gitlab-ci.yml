# Copy into .gitlab-ci.yml, or include it. See docs/pull-requests.md for the variables.
trueup:
  image: node:22
  timeout: 15m
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # Only the trusted branch is checked out. trueup reads the merge request's commit as data.
    GIT_STRATEGY: none
    XDG_CACHE_HOME: $CI_PROJECT_DIR/.cache
  # etcd and kube-apiserver.
  cache:
    key: trueup-control-plane
    paths: [.cache/trueup/programs]
    when: always
  before_script:
    - npm install --prefix /tmp/trueup "${TRUEUP_GIT_URL:?set this CI/CD variable}"
    - export PATH="/tmp/trueup/node_modules/.bin:$PATH"
  script:
    - |
      rm -f trueup.md trueup-quality.json
      git config --global "credential.$CI_SERVER_URL.helper" '!f() { echo username=gitlab-ci-token; echo "password=$CI_JOB_TOKEN"; }; f'
      trusted=$(mktemp -d)
      git clone --quiet --depth 1 "$CI_MERGE_REQUEST_PROJECT_URL.git" "$trusted"
      if [ -f "$trusted/.trueup-rules.yaml" ]; then set -- --rules "$trusted/.trueup-rules.yaml"; fi
      env -u TRUEUP_GITLAB_TOKEN trueup diff --config "$trusted/config.toml" \
        --base "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}" --ref "$CI_COMMIT_SHA" \
        --rehearse "$@" --code-quality trueup-quality.json --output markdown > trueup.md
  after_script:
    - |
      if [ -n "$TRUEUP_GITLAB_TOKEN" ] && [ -s trueup.md ]; then
        curl --fail --silent --show-error --output /dev/null \
          --header "PRIVATE-TOKEN: $TRUEUP_GITLAB_TOKEN" --data-urlencode body@trueup.md \
          "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
  artifacts:
    when: always
    expose_as: trueup report
    paths: [trueup.md]
    reports:
      codequality: trueup-quality.json
