package eks

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/alchemy/alchemy/internal/cluster"
)

type noEntity = *types.NoSuchEntityException

const podIdentityTrust = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow",` +
	`"Principal":{"Service":"pods.eks.amazonaws.com"},"Action":["sts:AssumeRole","sts:TagSession"]}]}`

func (s *session) ensureRole(ctx context.Context, w cluster.Workload) (arn string, err error) {
	name := s.roleName(w)
	var wanted []types.Tag
	for key, value := range s.tags(w) {
		wanted = append(wanted, types.Tag{Key: &key, Value: &value})
	}
	// "Already exists" is a role that reads do not show yet.
	err = retryWhile(ctx, is[*types.EntityAlreadyExistsException], func() error {
		var tags map[string]string
		arn, tags, err = s.readRole(ctx, name)
		if is[noEntity](err) {
			created, err := s.iam.CreateRole(ctx, &iam.CreateRoleInput{
				RoleName: &name, Path: new(rolePath(w.Owner)), AssumeRolePolicyDocument: new(podIdentityTrust), Tags: wanted,
			})
			if err == nil && created.Role != nil {
				arn = aws.ToString(created.Role.Arn)
			}
			return err
		}
		if err != nil {
			return err
		}
		return s.ensureOwned(tags, w, func() error {
			_, err := s.iam.TagRole(ctx, &iam.TagRoleInput{RoleName: &name, Tags: wanted})
			return err
		})
	})
	if err != nil {
		return "", err
	}
	return arn, retryWhile(ctx, is[noEntity], func() error { return s.setPolicies(ctx, name, w.Identity.ManagedPolicyARNs) })
}

func (s *session) readRole(ctx context.Context, name string) (arn string, tags map[string]string, err error) {
	got, err := s.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	if err != nil {
		return "", nil, err
	}
	if got.Role == nil {
		return "", nil, errors.New("IAM answered with no role")
	}
	tags = map[string]string{}
	for _, tag := range got.Role.Tags {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return aws.ToString(got.Role.Arn), tags, nil
}

func (s *session) removeRole(ctx context.Context, owner cluster.Owner, name string) error {
	_, tags, err := s.readRole(ctx, name)
	if err != nil {
		return ignore[noEntity](err)
	}
	if err := s.checkOwner(tags, owner); err != nil {
		return err
	}
	// IAM refuses to delete a role while it sees a policy on it.
	return ignore[noEntity](retryWhile(ctx, is[*types.DeleteConflictException], func() error {
		if err := s.setPolicies(ctx, name, nil); err != nil {
			return err
		}
		_, err := s.iam.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &name})
		return err
	}))
}

func (s *session) findRoles(ctx context.Context, owner cluster.Owner) ([]string, error) {
	var names []string
	for pages := iam.NewListRolesPaginator(s.iam, &iam.ListRolesInput{PathPrefix: new(rolePath(owner))}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, role := range page.Roles {
			name := aws.ToString(role.RoleName)
			_, tags, err := s.readRole(ctx, name) // a list leaves the tags out
			if ignore[noEntity](err) != nil {
				return nil, err
			}
			if s.checkOwner(tags, owner) == nil {
				names = append(names, name)
			}
		}
	}
	return names, nil
}
