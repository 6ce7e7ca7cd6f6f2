package eks

import (
	"context"
	"errors"
	"fmt"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// The types of cloud resource, as states record them.
const (
	repositoryType  = "ECR repository"
	roleType        = "IAM role"
	associationType = "Pod Identity association"
)

type cloud struct{ *adapter }

// open refuses another account, where all of the stack's resources would seem to be deleted already.
func (c cloud) open(ctx context.Context) (*session, error) {
	s, err := c.session()
	if err == nil && s.recordedAccount != "" {
		_, err = s.account(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("EKS cluster %s: %w", c.route.EKS.Name, err)
	}
	return s, nil
}

func (c cloud) Needs(w cluster.Workload) []cluster.CloudResource {
	l := location{region: c.route.EKS.Region, cluster: c.route.EKS.Name}
	if s, err := c.session(); err == nil { // without one nothing can be created either
		l = s.location
	}
	var needs []cluster.CloudResource
	if w.WantsRepository {
		needs = append(needs, cluster.CloudResource{Type: repositoryType, Name: l.repositoryName(w)})
	}
	if w.Identity != nil {
		needs = append(needs,
			cluster.CloudResource{Type: roleType, Name: l.roleName(w)},
			cluster.CloudResource{Type: associationType, Name: l.associationName(w.Namespace, w.Name)})
	}
	return needs
}

func (c cloud) Repository(ctx context.Context, w cluster.Workload) (cluster.Repository, error) {
	s, err := c.open(ctx)
	if err != nil {
		return cluster.Repository{}, err
	}
	address, err := s.ensureRepository(ctx, w)
	if err != nil {
		return cluster.Repository{}, fmt.Errorf("%s %s: %w", repositoryType, s.repositoryName(w), err)
	}
	auth, err := s.pushCredentials(ctx)
	if err != nil {
		return cluster.Repository{}, fmt.Errorf("logging in to ECR: %w", err)
	}
	return cluster.Repository{Address: address, Auth: auth}, nil
}

func (c cloud) Identify(ctx context.Context, w cluster.Workload) error {
	if w.Identity == nil {
		return nil
	}
	s, err := c.open(ctx)
	if err != nil {
		return err
	}
	roleARN, err := s.ensureRole(ctx, w)
	if err != nil {
		return fmt.Errorf("%s %s: %w", roleType, s.roleName(w), err)
	}
	if err := s.ensureAssociation(ctx, w, roleARN); err != nil {
		return fmt.Errorf("%s %s: %w", associationType, s.associationName(w.Namespace, w.Name), err)
	}
	return nil
}

// HasIdentity looks for the variable that EKS's webhook gives the containers of a pod with an association.
func (cloud) HasIdentity(pod map[string]any) bool {
	for _, container := range object.Items(pod, "spec", "containers") {
		for _, variable := range object.Items(container, "env") {
			if variable["name"] == "AWS_CONTAINER_CREDENTIALS_FULL_URI" {
				return true
			}
		}
	}
	return false
}

func (c cloud) Remove(ctx context.Context, owner cluster.Owner, r cluster.CloudResource) error {
	s, err := c.open(ctx)
	if err != nil {
		return err
	}
	switch r.Type {
	case repositoryType:
		return s.removeRepository(ctx, owner, r.Name)
	case roleType:
		return s.removeRole(ctx, owner, r.Name)
	case associationType:
		return s.removeAssociation(ctx, owner, r.Name)
	}
	return errors.New("this release of Alchemy does not know that type")
}

func (c cloud) Find(ctx context.Context, owner cluster.Owner) ([]cluster.CloudResource, error) {
	s, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	var found []cluster.CloudResource
	for _, search := range []struct {
		resourceType string
		find         func(context.Context, cluster.Owner) ([]string, error)
	}{{repositoryType, s.findRepositories}, {roleType, s.findRoles}, {associationType, s.findAssociations}} {
		names, err := search.find(ctx, owner)
		if err != nil {
			return nil, fmt.Errorf("looking for each %s of the stack: %w", search.resourceType, err)
		}
		for _, name := range names {
			found = append(found, cluster.CloudResource{Type: search.resourceType, Name: name})
		}
	}
	return found, nil
}

// ignore drops an error of type E, such as "not found" from a delete.
func ignore[E error](err error) error {
	if is[E](err) {
		return nil
	}
	return err
}
