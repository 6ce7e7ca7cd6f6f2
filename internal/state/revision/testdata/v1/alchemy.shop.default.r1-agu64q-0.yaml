apiVersion: v1
data:
  pack: H4sIAAAAAAAE/1TNz06DMBwA4LuP8Tsvc1TGhGQH27mNhW3ZHy3UeCilULTAMlpxEt7dkwdf4Pt6+JLXtmxqCJwRCMWvpoWgB45SL3UfPUfkmfSRK12Ri1xOIXjroeaVhACI4lczvvFKwwgybjgEINGy469Mi3p3SZHrhevkFhFsE+rofYmVWD+14ZppUe8uKXK9cPFst8Tt8sN8DsOo/7ONrC6aG9nec63Ht39HdJoYUhslVpqyePPDqW/3JUbbU1dwpC1bNMUB+ZZVuj7TZRcRbFh8VGy1nCTnppBoqlL64oWrnR8R/JnER7Uv8Sz7aIrNg5mFZEoT+u2weGuzEvv5KfPzQzOH4X0Y7n4DAAD//24BE4kyAQAA
kind: Secret
metadata:
  annotations:
    alchemy/holds: a2b6b4861cfde924e4cfcfe5
    alchemy/parts: "1"
  creationTimestamp: "2026-12-26T09:32:56Z"
  labels:
    alchemy/pack: r1-agu64q
    alchemy/stack: shop
    alchemy/stage: default
  name: alchemy.shop.default.r1-agu64q-0
  namespace: test-bb94w
type: alchemy/revision
