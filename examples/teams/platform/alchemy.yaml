name: platform
stages:
  prod-canary: {cluster: {context: canary}}
  prod-eu: {cluster: {context: eu}}
  prod-us: {cluster: {context: us}}
resources:
  db: {kind: Deployment, image: "postgres:17", port: 5432, env: {POSTGRES_HOST_AUTH_METHOD: trust}}
outputs:
  dbHost: ${db.host}
