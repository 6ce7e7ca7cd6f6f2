package eks

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/cluster/eks/ekstest"
	"github.com/alchemy/alchemy/schema"
)

func TestAProfileWithMFAAsksOnceForItsCode(t *testing.T) {
	startAWS(t)
	device, file := "arn:aws:iam::"+ekstest.Account+":mfa/"+rand.Text(), filepath.Join(t.TempDir(), "config")
	must(t, os.WriteFile(file, []byte("[profile me]\naws_access_key_id = "+os.Getenv("AWS_ACCESS_KEY_ID")+"\naws_secret_access_key = x\n"+
		"[profile admin]\nsource_profile = me\nrole_arn = arn:aws:iam::"+ekstest.Account+":role/admin\nmfa_serial = "+device+"\n"), 0o600))
	t.Setenv("AWS_CONFIG_FILE", file)
	admin := schema.Connection{EKS: schema.EKS{Name: "prod", Profile: "admin"}}

	_, err := New(admin, "").Connect(t.Context())
	if err == nil || !strings.Contains(err.Error(), "needs a code from "+device) || errors.Is(err, cluster.ErrUnreachable) {
		t.Errorf("with nobody to ask: got %v", err)
	}
	var asked []string
	ctx := cluster.WithPrompt(t.Context(), func(question string) (string, error) {
		asked = append(asked, question)
		return ekstest.MFACode, nil
	})
	_, err = New(admin, "").Connect(ctx)
	must(t, err)
	must(t, New(admin, "").Cloud().Identify(ctx, workload("api")))
	if len(asked) != 1 || !strings.Contains(asked[0], device) {
		t.Errorf("asked %q, want one question that names the device", asked)
	}
}
