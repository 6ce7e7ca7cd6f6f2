package compiler_test

import (
	"testing"

	"github.com/alchemy/alchemy/compiler"
)

func TestFilesFromSecrets(t *testing.T) {
	b := build(t, head+`
  web:
    kind: Deployment
    image: web
    env: {PW: "${secret.PW}"}
    files: {/etc/tls/key.pem: "${secret.KEY}", /etc/app.conf: app.conf}
-- app.conf --
public
`)
	key, _ := b.field("Deployment/web", "CONTAINER.volumeMounts.1.subPath").(string)
	b.want("Secret/web-env", "stringData", encode(map[string]string{"PW": "${secret.PW}", key: "${secret.KEY}"}))
	b.want("Deployment/web", "CONTAINER.volumeMounts.1", `{"mountPath":"/etc/tls/key.pem","name":"alchemy-secrets","readOnly":true,"subPath":"`+key+`"}`)
	b.want("Deployment/web", "spec.template.spec.volumes.1.secret", `{"items":[{"key":"`+key+`","path":"`+key+`"}],"secretName":"web-env"}`)
	b.want("Deployment/web", "spec.template.metadata.annotations.checksum/env", `"${web.envDigest}"`)
	refused(t, head+`
  lb: {kind: Deployment, image: lb, serviceType: LoadBalancer}
  web: {kind: Deployment, image: web, files: {/etc/a: "${lb.url}"}}
`, compiler.Options{}, "name a local file, or a ${secret.NAME}")
}
