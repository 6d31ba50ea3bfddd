FROM node:22-alpine AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-alpine
# tini reaps the helpers that git and ssh leave behind.
RUN apk add --no-cache ca-certificates git helm jsonnet kustomize openssh-client tini \
 && ln -s /opt/trueup/dist/trueup.js /usr/local/bin/trueup
COPY --from=build /build/package.json /build/LICENSE /opt/trueup/
COPY --from=build /build/config /opt/trueup/config
COPY --from=build /build/node_modules /opt/trueup/node_modules
COPY --from=build /build/dist /opt/trueup/dist
# The image's user "node". A number lets the kubelet check runAsNonRoot.
USER 1000
EXPOSE 9090
ENTRYPOINT ["tini", "--", "trueup"]
CMD ["daemon"]
