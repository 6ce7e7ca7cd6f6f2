package review

import (
	"testing"

	"github.com/alchemy/alchemy/applier"
)

func TestACreatedHookIsCalledOne(t *testing.T) {
	for annotations, want := range map[string]string{
		`{}`: "image db:1",
		`{"helm.sh/hook": "post-install, pre-upgrade"}`: "image db:1; hooks post-install, pre-upgrade",
	} {
		job := `{"metadata": {"annotations": ` + annotations + `}, "spec": {"template": {"spec": {"containers": [{"image": "db:1"}]}}}}`
		if got := essentials(applier.ObjectRef{APIVersion: "batch/v1", Kind: "Job"}, []byte(job)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
