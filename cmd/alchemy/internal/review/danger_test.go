package review

import (
	"slices"
	"testing"

	"github.com/alchemy/alchemy/applier"
)

func TestThePVCsOfAScaleDownCountAsDeletes(t *testing.T) {
	changes := &applier.Changes{Resources: []applier.ResourceChange{{ID: "db", Action: applier.Update, Objects: []applier.ObjectChange{{
		ObjectRef: applier.ObjectRef{Kind: "StatefulSet", Namespace: "shop", Name: "db"}, Action: applier.Update,
		Cascade: []applier.ObjectRef{{Kind: "PersistentVolumeClaim", Namespace: "shop", Name: "data-db-1"}},
	}}}}}
	want := []string{"--fail-on deletes: PersistentVolumeClaim shop/data-db-1, by scaling down StatefulSet shop/db"}
	if got := Refusals(changes, []string{"deletes"}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
