package eks

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/internal/cluster"
)

// location is a cluster within an account. It names and tags what is created for that cluster.
type location struct{ region, cluster string }

func (l location) String() string { return l.region + "/" + l.cluster }

// roleName fits IAM's 64 characters.
func (l location) roleName(w cluster.Workload) string {
	return "alchemy-" + slug(slug(w.Stack, 14)+"-"+slug(w.Stage, 10)+"-"+w.Name, 43) + "-" + l.digest(w)
}

// rolePath lets IAM list one deployment's roles, and a policy grant permissions over only those.
func rolePath(o cluster.Owner) string { return "/" + repositoryPrefix(o) }

// repositoryName leaves room for the registry's host in an image name's 255 characters.
func (l location) repositoryName(w cluster.Workload) string {
	return repositoryPrefix(w.Owner) + slug(w.Name, 40) + "-" + l.digest(w)
}

func repositoryPrefix(o cluster.Owner) string {
	return "alchemy/" + slug(o.Stack, 40) + "/" + slug(o.Stage, 40) + "/"
}

// associationName stands for the one association that EKS allows a ServiceAccount. Its real id is random.
func (l location) associationName(namespace, serviceAccount string) string {
	return l.String() + "/" + namespace + "/" + serviceAccount
}

func (l location) parseAssociationName(name string) (namespace, serviceAccount string, err error) {
	rest, here := strings.CutPrefix(name, l.String()+"/")
	namespace, serviceAccount, _ = strings.Cut(rest, "/")
	if !here || namespace == "" || serviceAccount == "" {
		return "", "", fmt.Errorf("it names no ServiceAccount of %s", l)
	}
	return namespace, serviceAccount, nil
}

// digest keeps names unique even when their readable part is shortened.
func (l location) digest(w cluster.Workload) string {
	sum := sha256.Sum256([]byte(strings.Join([]string{l.region, l.cluster, w.Stack, w.Stage, w.Namespace, w.Name}, "\x00")))
	return fmt.Sprintf("%x", sum[:6])
}

// slug is lower-case words joined by single hyphens, which both IAM and ECR take.
func slug(text string, limit int) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	return strings.TrimSuffix(truncate(strings.Join(words, "-"), limit), "-")
}

func truncate(text string, limit int) string { return text[:min(len(text), limit)] }

const (
	stackTag   = "alchemy/stack"
	stageTag   = "alchemy/stage"
	clusterTag = "alchemy/cluster"
	idTag      = "alchemy/id"
	// tagValueLimit is the same in EKS, ECR and IAM.
	tagValueLimit = 256
)

func (l location) tags(w cluster.Workload) map[string]string {
	return map[string]string{stackTag: w.Stack, stageTag: w.Stage, clusterTag: l.String(), idTag: truncate(w.ID, tagValueLimit)}
}

// checkOwner is the one test of whether something may be changed or deleted.
func (l location) checkOwner(tags map[string]string, o cluster.Owner) error {
	if tags[stackTag] != o.Stack || tags[stageTag] != o.Stage || tags[clusterTag] != l.String() {
		return cluster.ErrNotOurs
	}
	return nil
}

// ensureOwned checks that something that exists is the workload's, and retags it after a change of id.
func (l location) ensureOwned(tags map[string]string, w cluster.Workload, retag func() error) error {
	if err := l.checkOwner(tags, w.Owner); err != nil {
		return fmt.Errorf("one exists already, and %w", err)
	}
	if tags[idTag] == l.tags(w)[idTag] {
		return nil
	}
	return retag()
}
