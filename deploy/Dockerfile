# The server. Build from the repository's root: docker build -f deploy/Dockerfile .
FROM node:24-slim AS build
WORKDIR /opt/lockstep
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --include=dev
COPY . .
RUN npm run build -- cli server console && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
WORKDIR /opt/lockstep
COPY --from=build /opt/lockstep/package.json /opt/lockstep/LICENSE ./
COPY --from=build /opt/lockstep/node_modules node_modules
COPY --from=build /opt/lockstep/dist dist
COPY --from=build /opt/lockstep/policies policies
COPY --from=build /opt/lockstep/bin/lockstep.js /opt/lockstep/bin/package.json bin/
RUN ln -s /opt/lockstep/bin/lockstep.js /usr/local/bin/lockstep \
  && install -d -o node -g node -m 0700 /var/lib/lockstep-server
USER node
# On this address the server starts only with TLS or LOCKSTEP_BEHIND_PROXY=true.
ENV NODE_ENV=production LOCKSTEP_HOST=0.0.0.0 LOCKSTEP_DATA_DIR=/var/lib/lockstep-server
VOLUME /var/lib/lockstep-server
EXPOSE 7420
# Asks the server through its own access file, so it works with and without TLS.
HEALTHCHECK --interval=30s --start-period=60s CMD ["lockstep", "policy", "list", "--json"]
ENTRYPOINT ["lockstep"]
CMD ["serve"]
