package model_test

import (
	"testing"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

func TestOnlyAnObjectWithAVersionHasAStamp(t *testing.T) {
	recorded := model.NewRecorded(state.New("shop", "default"), model.ObjectID{})
	live := &kube.Object{}
	live.SetUID("uid")
	if liveDigest := recorded.LiveDigest(object.Key{}, "digest", live); liveDigest != "" {
		t.Errorf("with no resourceVersion, the stamp is %q", liveDigest)
	}
	live.SetResourceVersion("7")
	if recorded.LiveDigest(object.Key{}, "digest", live) == "" {
		t.Error("with a resourceVersion, there is no stamp")
	}
}
