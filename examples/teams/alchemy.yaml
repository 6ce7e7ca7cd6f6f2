# Fifteen services of three teams, in four stages. Apply platform/ first: it has the database.
name: shop
namespace: shop
include: [teams/*.yaml]
kinds: [./kinds]
policies: [./policy]
params: {tag: "2.9", replicas: 1, domain: dev.shop.example}

stages: # alchemy apply --stages 'prod-*'
  default: {}
  prod-canary:
    cluster: {context: canary}
    params: {replicas: 2, domain: canary.shop.example}
  prod-eu:
    cluster: {context: eu}
    params: {replicas: 4, domain: eu.shop.example}
    after: [prod-canary]
  prod-us:
    extends: prod-eu
    cluster: {context: us}
    params: {domain: us.shop.example}

resources:
  platform: {kind: Stack, stack: platform}
  ns: {kind: Manifest, manifest: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}}

outputs:
  webUrl: ${web.url}
