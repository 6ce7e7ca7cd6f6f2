package eks

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// setPolicies leaves the role with exactly these managed policies, and no inline one.
// It attaches first, so that a mistyped ARN takes no permission from running pods.
func (s *session) setPolicies(ctx context.Context, role string, arns []string) error {
	attached, err := s.attachedPolicies(ctx, role)
	if err != nil {
		return err
	}
	wanted := sets.New(arns...)
	missing, surplus := sets.List(wanted.Difference(attached)), sets.List(attached.Difference(wanted))
	for _, arn := range missing {
		err := s.attach(ctx, role, arn)
		// A role holds only so many policies, so make room.
		for ; is[*types.LimitExceededException](err) && len(surplus) > 0; surplus = surplus[1:] {
			if err = s.detach(ctx, role, surplus[0]); err == nil {
				err = s.attach(ctx, role, arn)
			}
		}
		if err != nil {
			return err
		}
	}
	for _, arn := range surplus {
		if err := s.detach(ctx, role, arn); err != nil {
			return err
		}
	}
	return s.deleteInlinePolicies(ctx, role)
}

func (s *session) attachedPolicies(ctx context.Context, role string) (sets.Set[string], error) {
	attached := sets.New[string]()
	for pages := iam.NewListAttachedRolePoliciesPaginator(s.iam, &iam.ListAttachedRolePoliciesInput{RoleName: &role}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, policy := range page.AttachedPolicies {
			attached.Insert(aws.ToString(policy.PolicyArn))
		}
	}
	return attached, nil
}

func (s *session) attach(ctx context.Context, role, arn string) error {
	_, err := s.iam.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: &role, PolicyArn: &arn})
	// IAM has one code for a missing policy and for a role that it does not see yet. Only the second is worth waiting for.
	if is[noEntity](err) && strings.Contains(err.Error(), arn) {
		return fmt.Errorf("the policy %s does not exist, or cannot be attached", arn)
	}
	return err
}

func (s *session) detach(ctx context.Context, role, arn string) error {
	_, err := s.iam.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &role, PolicyArn: &arn})
	return ignore[noEntity](err)
}

func (s *session) deleteInlinePolicies(ctx context.Context, role string) error {
	var names []string
	for pages := iam.NewListRolePoliciesPaginator(s.iam, &iam.ListRolePoliciesInput{RoleName: &role}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		names = append(names, page.PolicyNames...)
	}
	for _, name := range names {
		_, err := s.iam.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: &role, PolicyName: &name})
		if ignore[noEntity](err) != nil {
			return err
		}
	}
	return nil
}
