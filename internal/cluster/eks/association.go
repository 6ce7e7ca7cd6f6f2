package eks

import (
	"context"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awseks "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/alchemy/alchemy/internal/cluster"
)

type notInEKS = *types.ResourceNotFoundException

func (s *session) ensureAssociation(ctx context.Context, w cluster.Workload, roleARN string) error {
	return retryWhile(ctx, associationLags, func() error {
		existing, err := s.associations(ctx, &w.Namespace, &w.Name)
		if err != nil {
			return err
		}
		if len(existing) == 0 {
			_, err := s.eks.CreatePodIdentityAssociation(ctx, &awseks.CreatePodIdentityAssociationInput{
				ClusterName: &s.cluster, Namespace: &w.Namespace, ServiceAccount: &w.Name, RoleArn: &roleARN, Tags: s.tags(w),
			})
			return err
		}
		association := existing[0]
		err = s.ensureOwned(association.Tags, w, func() error {
			_, err := s.eks.TagResource(ctx, &awseks.TagResourceInput{ResourceArn: association.AssociationArn, Tags: s.tags(w)})
			return err
		})
		if err != nil || aws.ToString(association.RoleArn) == roleARN {
			return err
		}
		_, err = s.eks.UpdatePodIdentityAssociation(ctx, &awseks.UpdatePodIdentityAssociationInput{
			ClusterName: &s.cluster, AssociationId: association.AssociationId, RoleArn: &roleARN,
		})
		return err
	})
}

// associationLags is true of an association that lists do not show yet, and of a role that EKS does not see yet.
func associationLags(err error) bool {
	invalid, ok := errors.AsType[*types.InvalidParameterException](err)
	return is[*types.ResourceInUseException](err) || ok && strings.Contains(strings.ToLower(invalid.ErrorMessage()), "role")
}

// associations reads those of one ServiceAccount, or with nil those of all.
func (s *session) associations(ctx context.Context, namespace, serviceAccount *string) ([]*types.PodIdentityAssociation, error) {
	var all []*types.PodIdentityAssociation
	query := &awseks.ListPodIdentityAssociationsInput{ClusterName: &s.cluster, Namespace: namespace, ServiceAccount: serviceAccount}
	for pages := awseks.NewListPodIdentityAssociationsPaginator(s.eks, query); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, summary := range page.Associations { // a summary has neither tags nor role
			described, err := s.eks.DescribePodIdentityAssociation(ctx,
				&awseks.DescribePodIdentityAssociationInput{ClusterName: &s.cluster, AssociationId: summary.AssociationId})
			if ignore[notInEKS](err) != nil {
				return nil, err
			}
			if err == nil && described.Association != nil {
				all = append(all, described.Association)
			}
		}
	}
	return all, nil
}

func (s *session) removeAssociation(ctx context.Context, owner cluster.Owner, name string) error {
	namespace, serviceAccount, err := s.parseAssociationName(name)
	if err != nil {
		return err
	}
	existing, err := s.associations(ctx, &namespace, &serviceAccount)
	if err != nil || len(existing) == 0 {
		return s.unlessGone(ctx, err)
	}
	if err := s.checkOwner(existing[0].Tags, owner); err != nil {
		return err
	}
	_, err = s.eks.DeletePodIdentityAssociation(ctx,
		&awseks.DeletePodIdentityAssociationInput{ClusterName: &s.cluster, AssociationId: existing[0].AssociationId})
	return s.unlessGone(ctx, ignore[notInEKS](err))
}

func (s *session) findAssociations(ctx context.Context, owner cluster.Owner) ([]string, error) {
	all, err := s.associations(ctx, nil, nil)
	var names []string
	for _, association := range all {
		if s.checkOwner(association.Tags, owner) == nil {
			names = append(names, s.associationName(aws.ToString(association.Namespace), aws.ToString(association.ServiceAccount)))
		}
	}
	return names, s.unlessGone(ctx, err)
}

// unlessGone drops the error if the cluster is gone, since its associations go with it.
func (s *session) unlessGone(ctx context.Context, err error) error {
	if err != nil {
		if _, _, status := s.describe(ctx); errors.Is(status, cluster.ErrGone) {
			return nil
		}
	}
	return err
}
