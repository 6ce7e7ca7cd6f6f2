// Package eks connects to Amazon EKS, and gives workloads a repository and an identity there.
package eks

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awseks "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/schema"
)

// New returns the adapter for c.EKS. recordedAccount is where the cluster was last seen, if anywhere.
// Credentials of another account make the cluster unreachable, never gone.
func New(c schema.Connection, recordedAccount string) cluster.Adapter {
	return &adapter{route: c, session: sync.OnceValues(func() (*session, error) { return newSession(c.EKS, recordedAccount) })}
}

type adapter struct {
	route   schema.Connection
	session func() (*session, error)
}

func (a *adapter) Cloud() cluster.Cloud { return cloud{a} }

func (a *adapter) Connect(ctx context.Context) (*cluster.Access, error) {
	access, err := a.connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("EKS cluster %s: %w", a.route.EKS.Name, err)
	}
	return access, nil
}

func (a *adapter) connect(ctx context.Context) (*cluster.Access, error) {
	s, err := a.session()
	if err != nil {
		return nil, err
	}
	// Fetch the credentials first, so that a network error there is not mistaken for an unreachable cluster.
	if _, err := s.credentials.Retrieve(ctx); err != nil {
		return nil, fmt.Errorf("no AWS credentials: %w", err)
	}
	found, account, err := s.describe(ctx)
	if ctx.Err() == nil && isOutage(err) {
		return nil, fmt.Errorf("%w: %w", cluster.ErrUnreachable, err)
	}
	if err != nil {
		return nil, err
	}
	if aws.ToString(found.Endpoint) == "" || found.CertificateAuthority == nil {
		return nil, fmt.Errorf("%w: it is %s, and has no endpoint", cluster.ErrUnreachable, found.Status)
	}
	authority, err := base64.StdEncoding.DecodeString(aws.ToString(found.CertificateAuthority.Data))
	if err != nil {
		return nil, fmt.Errorf("reading its certificate authority: %w", err)
	}
	config := &rest.Config{Host: *found.Endpoint, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
	config.Wrap(transport.ResettableTokenSourceWrapTransport(transport.NewCachedTokenSource(tokenSource{s})))
	route := a.route
	route.EKS.Region = s.region
	return &cluster.Access{Config: config, Name: "EKS " + s.cluster, Route: route, Account: account}, nil
}

// describe is the one place that says whether the cluster is gone.
func (s *session) describe(ctx context.Context) (found *types.Cluster, account string, err error) {
	described, err := s.eks.DescribeCluster(ctx, &awseks.DescribeClusterInput{Name: &s.cluster})
	if is[*types.ResourceNotFoundException](err) {
		if account, err = s.account(ctx); err != nil {
			return nil, "", err
		}
		return nil, "", fmt.Errorf("%w: account %s has none of that name in %s", cluster.ErrGone, account, s.region)
	}
	if err != nil {
		return nil, "", err
	}
	if described.Cluster == nil {
		return nil, "", errors.New("EKS answered with no cluster")
	}
	name, err := arn.Parse(aws.ToString(described.Cluster.Arn))
	if err != nil {
		return nil, "", fmt.Errorf("reading its ARN: %w", err)
	}
	if err := s.checkAccount(name.AccountID); err != nil {
		return nil, "", err
	}
	if described.Cluster.Status == types.ClusterStatusDeleting {
		return nil, "", fmt.Errorf("%w: it is being deleted", cluster.ErrGone)
	}
	return described.Cluster, name.AccountID, nil
}

// isOutage reports whether err is a network error or a failure of AWS, and not a rejected request.
func isOutage(err error) bool {
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	return is[*smithyhttp.RequestSendError](err) || answered && response.HTTPStatusCode() >= http.StatusInternalServerError
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
