# From the repository's root: docker build --file examples/deploy/Dockerfile --tag ledger:1 .

# This stage packs rxactly from the checkout. In a project of your own, leave it out.
FROM node:24-slim AS package
WORKDIR /rxactly
COPY . .
RUN npm ci --include=dev --ignore-scripts && npm pack --pack-destination /tmp

FROM node:24-slim
WORKDIR /app
# In a project of your own: COPY package*.json ./ and RUN npm ci --omit=dev
COPY --from=package /tmp/rxactly-*.tgz ./
RUN echo '{ "type": "module" }' > package.json && npm install ./rxactly-*.tgz rxjs@7 && npm cache clean --force
COPY examples/deploy/app.ts ./

# A new volume takes its owner from this folder. A number lets Kubernetes check that the user is not root.
RUN install --directory --owner 1000 --group 1000 /var/lib/rxactly
USER 1000:1000
ENV NODE_ENV=production
ENV RXACTLY_STATE_DIR=/var/lib/rxactly
ENV RXACTLY_MONITOR_HOST=0.0.0.0
ENV RXACTLY_MONITOR_PORT=9464
EXPOSE 9464

# No shell and no npm in between, so that SIGTERM reaches the app.
ENTRYPOINT ["node", "node_modules/.bin/rxactly"]
CMD ["run", "app.ts"]
