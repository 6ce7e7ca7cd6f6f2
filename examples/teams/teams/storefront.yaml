x-service: &service {kind: Service, team: storefront, tag: "${params.tag}", replicas: "${params.replicas}", domain: "${params.domain}"}
resources:
  web: {<<: *service, env: {CART: "${cart.internalUrl}", SEARCH: "${search.internalUrl}"}}
  cart: {<<: *service, env: {DB: "${platform.dbHost}"}}
  catalog: {<<: *service, env: {DB: "${platform.dbHost}"}}
  search: {<<: *service, memory: 1Gi}
  reviews: {<<: *service, env: {DB: "${platform.dbHost}"}}
