package compiler_test

import (
	"testing"

	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/schema"
)

func TestHealthRulesGoOnlyToWhatTheyTarget(t *testing.T) {
	const resources = "  web: {kind: Deployment, image: a}\n  db: {kind: Manifest, manifest: {apiVersion: db.test/v1, kind: Cluster, metadata: {name: a}}"
	const text = head + resources + `, health: [{ready: spec.own}]}
health: [{target: {kind: Cluster}, ready: spec.stack}]
stages: {prod: {health: [{target: {group: db.test}, ready: spec.stage}]}}`
	plain, ruled := build(t, head+resources+"}"), build(t, text)
	equal(t, encode(ruled.resource("db").Health), `[{"ready":"spec.own"},{"target":{"kind":"Cluster"},"ready":"spec.stack"}]`)
	equal(t, encode(build(t, text, compiler.Options{Stage: "prod"}).resource("db").Health), `[{"ready":"spec.own"},{"target":{"group":"db.test"},"ready":"spec.stage"}]`)
	equal(t, ruled.resource("db").Fingerprint != plain.resource("db").Fingerprint, true)
	equal(t, ruled.resource("web").Fingerprint, plain.resource("web").Fingerprint)
	equal(t, [2]int{plain.plan.Version, ruled.plan.Version}, [2]int{schema.BasePlanVersion, schema.PlanVersion})
}

func TestAKindKeepsItsOwnInputNamedHealth(t *testing.T) {
	b := build(t, `name: shop
kinds: [./kinds]
resources:
  web: {kind: Probed, health: /healthz}
-- kinds/kinds.cue --
package kinds

#Probed: {
	input: health!: string
	resources: main: {kind: "Deployment", image: "a", args: [input.health]}
}`)
	b.want("Deployment/web", "CONTAINER.args", `["/healthz"]`)
}
