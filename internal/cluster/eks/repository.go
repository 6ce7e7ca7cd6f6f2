package eks

import (
	"context"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/alchemy/alchemy/internal/cluster"
)

type noRepository = *types.RepositoryNotFoundException

func (s *session) ensureRepository(ctx context.Context, w cluster.Workload) (address string, err error) {
	name := s.repositoryName(w)
	var wanted []types.Tag
	for key, value := range s.tags(w) {
		wanted = append(wanted, types.Tag{Key: &key, Value: &value})
	}
	// "Already exists" is our own create, sent again after its answer was lost.
	err = retryWhile(ctx, is[*types.RepositoryAlreadyExistsException], func() error {
		repository, tags, err := s.readRepository(ctx, name)
		if is[noRepository](err) {
			created, err := s.ecr.CreateRepository(ctx, &ecr.CreateRepositoryInput{RepositoryName: &name, Tags: wanted})
			if err == nil && created.Repository != nil {
				address = aws.ToString(created.Repository.RepositoryUri)
			}
			return err
		}
		if err != nil {
			return err
		}
		address = aws.ToString(repository.RepositoryUri)
		return s.ensureOwned(tags, w, func() error {
			_, err := s.ecr.TagResource(ctx, &ecr.TagResourceInput{ResourceArn: repository.RepositoryArn, Tags: wanted})
			return err
		})
	})
	return address, err
}

func (s *session) readRepository(ctx context.Context, name string) (*types.Repository, map[string]string, error) {
	described, err := s.ecr.DescribeRepositories(ctx, &ecr.DescribeRepositoriesInput{RepositoryNames: []string{name}})
	if err != nil {
		return nil, nil, err
	}
	if len(described.Repositories) == 0 {
		return nil, nil, &types.RepositoryNotFoundException{}
	}
	repository := &described.Repositories[0]
	tags, err := s.repositoryTags(ctx, repository.RepositoryArn)
	return repository, tags, err
}

func (s *session) repositoryTags(ctx context.Context, arn *string) (map[string]string, error) {
	listed, err := s.ecr.ListTagsForResource(ctx, &ecr.ListTagsForResourceInput{ResourceArn: arn})
	if err != nil {
		return nil, err
	}
	tags := map[string]string{}
	for _, tag := range listed.Tags {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags, nil
}

// pushCredentials last twelve hours.
func (s *session) pushCredentials(ctx context.Context) (authn.Authenticator, error) {
	granted, err := s.ecr.GetAuthorizationToken(ctx, nil)
	if err != nil {
		return nil, err
	}
	if len(granted.AuthorizationData) == 0 {
		return nil, errors.New("it gave no token")
	}
	token, err := base64.StdEncoding.DecodeString(aws.ToString(granted.AuthorizationData[0].AuthorizationToken))
	if err != nil {
		return nil, err
	}
	user, password, _ := strings.Cut(string(token), ":")
	return &authn.Basic{Username: user, Password: password}, nil
}

func (s *session) removeRepository(ctx context.Context, owner cluster.Owner, name string) error {
	_, tags, err := s.readRepository(ctx, name)
	if err != nil {
		return ignore[noRepository](err)
	}
	if err := s.checkOwner(tags, owner); err != nil {
		return err
	}
	_, err = s.ecr.DeleteRepository(ctx, &ecr.DeleteRepositoryInput{RepositoryName: &name, Force: true})
	return ignore[noRepository](err)
}

func (s *session) findRepositories(ctx context.Context, owner cluster.Owner) ([]string, error) {
	var names []string
	for pages := ecr.NewDescribeRepositoriesPaginator(s.ecr, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, repository := range page.Repositories {
			name := aws.ToString(repository.RepositoryName)
			if !strings.HasPrefix(name, repositoryPrefix(owner)) {
				continue
			}
			tags, err := s.repositoryTags(ctx, repository.RepositoryArn)
			if ignore[noRepository](err) != nil {
				return nil, err
			}
			if s.checkOwner(tags, owner) == nil {
				names = append(names, name)
			}
		}
	}
	return names, nil
}
