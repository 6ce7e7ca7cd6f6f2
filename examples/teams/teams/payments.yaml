x-service: &service {kind: Service, team: payments, tag: "${params.tag}", replicas: "${params.replicas}", domain: "${params.domain}"}
stages:
  prod-eu: {resources: {pay: {replicas: 8}}}
resources:
  pay: {<<: *service, env: {DB: "${platform.dbHost}", FRAUD: "${fraud.internalUrl}"}}
  fraud: {<<: *service, env: {PAY: "${pay.internalUrl}"}}
  invoices: {<<: *service, env: {DB: "${platform.dbHost}"}}
  refunds: {<<: *service, env: {PAY: "${pay.internalUrl}"}}
  tax: {<<: *service}
