package inventory

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/state"
)

// Masker hides the stack's secrets, as far as this user can learn them: from the
// environment, and from those of its Secrets and secret fields that the user may read.
func (i *Inventory) Masker(ctx context.Context) func(string) string {
	var masker mask.Masker
	claims, hasSecrets := map[string][]*state.Claim{}, false
	for id, resource := range i.State.Resources {
		for _, name := range resource.Secrets {
			masker.Add(os.Getenv(name))
		}
		for _, claim := range resource.Objects {
			masker.AddPublic(id, claim.Namespace, claim.Name)
			hasSecrets = hasSecrets || holdsSecrets(claim)
			// A workload's image tells a common word, such as postgres, from a secret.
			if holdsSecrets(claim) || claim.Is(object.Workloads...) {
				claims[claim.Cluster] = append(claims[claim.Cluster], claim)
			}
		}
	}
	if hasSecrets {
		for label, claims := range claims {
			i.learn(ctx, &masker, label, claims)
		}
	}
	return masker.Text
}

func holdsSecrets(claim *state.Claim) bool { return claim.Is(object.Secret) || len(claim.Masked) > 0 }

// learn gives the masker the live values of one cluster's claims. It passes over what cannot be read.
func (i *Inventory) learn(ctx context.Context, masker *mask.Masker, cluster string, claims []*state.Claim) {
	member, err := i.Connect(ctx, cluster)
	if err != nil {
		return
	}
	apis, err := member.Client.APIs(ctx)
	if err != nil {
		return
	}
	var reads []*kube.Read
	claims = slices.DeleteFunc(claims, func(claim *state.Claim) bool {
		resource, served := apis.Served(claim.GroupKind().WithVersion(claim.Version))
		if served {
			reads = append(reads, &kube.Read{Ref: resource.In(claim.Namespace).Named(claim.Name), Detail: kube.Whole, Expected: true})
		}
		return !served
	})
	member.Client.Probing().ReadAll(ctx, reads)
	for n, read := range reads {
		if read.Object == nil {
			continue
		}
		if claims[n].Is(object.Secret) {
			masker.AddSecret(read.Object.Object)
		}
		for path, leaf := range fields.Leaves(read.Object.Object) {
			if text, _ := leaf.(string); mask.Holds(claims[n].Masked, path) {
				masker.AddLikely(text)
			} else if strings.HasSuffix(path, "].image") {
				masker.AddPublic(text)
			}
		}
	}
}
