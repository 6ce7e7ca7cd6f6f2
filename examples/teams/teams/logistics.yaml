x-service: &service {kind: Service, team: logistics, tag: "${params.tag}", replicas: "${params.replicas}", domain: "${params.domain}"}
resources:
  orders: {<<: *service, env: {DB: "${platform.dbHost}"}}
  stock: {<<: *service, env: {DB: "${platform.dbHost}"}}
  shipping: {<<: *service, env: {ORDERS: "${orders.internalUrl}"}}
  tracking: {<<: *service}
  returns: {<<: *service, env: {REFUNDS: "${refunds.internalUrl}"}}
